import pytest

from plasticity.games.catalog import find_preset


@pytest.fixture
async def hex_environment():
    environment = find_preset("hex").environment()
    yield environment
    await environment.close()


@pytest.fixture
async def chess_environment():
    environment = find_preset("chess-hard").environment()
    yield environment
    await environment.close()


@pytest.fixture
async def go_environment():
    environment = find_preset("go").environment()
    yield environment
    await environment.close()
