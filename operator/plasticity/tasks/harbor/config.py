"""A task's `task.toml`. A field that would change the task, and that we cannot honour, is refused."""

import re
import tomllib
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

_TEMPLATE = re.compile(r"\$\{([^}:]+)(?::-(.*))?\}")
_MEGABYTES = {"G": 1024, "M": 1, "K": 1 / 1024}


def _without_host(value: str) -> str:
    if not (template := _TEMPLATE.fullmatch(value)):
        return value
    if template[2] is None:
        raise ValueError(f"a task never gets a variable of the host, and {value} has no default")
    return template[2]


def _absolute(path: str) -> str:
    if not path.startswith("/") or ".." in PurePosixPath(path).parts:
        raise ValueError("it must be an absolute path")
    return str(PurePosixPath(path))


def _unsupported(what: str) -> BeforeValidator:
    def refuse(value: object) -> None:
        if value:
            raise ValueError(f"{what} are not supported")

    return BeforeValidator(refuse)


Variables = dict[str, Annotated[str, AfterValidator(_without_host)]]
Seconds = Annotated[float, Field(gt=0, le=604_800)]
AbsolutePath = Annotated[str, AfterValidator(_absolute)]
User = Annotated[str, BeforeValidator(str)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class _Phase(_Table):
    network_mode: Literal["no-network", "public", "allowlist"] | None = None
    allowed_hosts: list[str] | None = None
    """It opens nothing: only the manifest does."""


class Healthcheck(_Table):
    command: str
    interval_sec: float = 5
    timeout_sec: Seconds = 30
    start_period_sec: float = 0
    start_interval_sec: float = 5
    retries: int = 3

    @property
    def seconds(self) -> float:
        """The longest that Harbor would wait."""
        return self.start_period_sec + max(1, self.retries) * (self.interval_sec + self.timeout_sec)


class EnvironmentTable(_Phase):
    build_timeout_sec: Seconds = 600
    docker_image: str | None = None
    os: Annotated[Literal["linux"], BeforeValidator(lambda name: str(name).lower())] = "linux"
    cpus: Annotated[float, Field(ge=0.05, le=256)] | None = None
    memory_mb: Annotated[int, Field(ge=32)] | None = None
    storage_mb: Annotated[int, Field(ge=1)] = 10_240
    env: Variables = {}
    healthcheck: Healthcheck | None = None
    workdir: AbsolutePath | None = None
    allow_internet: bool | None = None
    gpus: Annotated[None, _unsupported("GPUs")] = None
    gpu_types: Annotated[None, _unsupported("GPUs")] = None
    tpu: Annotated[None, _unsupported("TPUs")] = None
    mcp_servers: Annotated[None, _unsupported("MCP servers")] = None
    skills_dir: Annotated[None, _unsupported("skills")] = None

    @model_validator(mode="before")
    @classmethod
    def _read_older_sizes(cls, table: Any) -> Any:
        for name in ("memory", "storage"):
            if isinstance(table, dict) and name in table:
                size = str(table.pop(name)).strip().upper()
                if not re.fullmatch(r"\d+(\.\d+)?[GMK]", size):
                    raise ValueError(f"{name} must be a size such as 2G or 512M")
                table.setdefault(f"{name}_mb", int(float(size[:-1]) * _MEGABYTES[size[-1]]))
        return table

    def is_offline(self, phase: _Phase) -> bool:
        mode = phase.network_mode or self.network_mode
        return mode == "no-network" if mode else self.allow_internet is False


class AgentTable(_Phase):
    timeout_sec: Seconds | None = None
    user: User | None = None


class Collect(_Table):
    command: str
    service: Literal["main"] = "main"
    timeout_sec: Seconds = 60
    user: User | None = None


class VerifierTable(_Phase):
    timeout_sec: Seconds = 600
    env: Variables = {}
    user: User | None = None
    environment_mode: Literal["shared", "separate"] | None = None
    environment: EnvironmentTable | None = None
    collect: list[Collect] = []

    @model_validator(mode="after")
    def _check_mode(self) -> Self:
        if self.environment and self.environment_mode == "shared":
            raise ValueError("a shared verifier has no environment of its own")
        return self


class SolutionTable(_Table):
    env: Variables = {}


class Artifact(_Table):
    source: AbsolutePath
    destination: str | None = None
    """Where Harbor keeps its copy, which makes no difference to the grader."""
    exclude: list[str] = []
    service: Literal["main"] | None = None


class Config(_Table):
    agent: AgentTable = AgentTable()
    environment: EnvironmentTable = EnvironmentTable()
    verifier: VerifierTable = VerifierTable()
    solution: SolutionTable = SolutionTable()
    artifacts: list[
        Annotated[Artifact, BeforeValidator(lambda each: {"source": each} if isinstance(each, str) else each)]
    ] = []
    steps: Annotated[None, _unsupported("tasks of several steps")] = None
    multi_step_reward_strategy: Annotated[None, _unsupported("tasks of several steps")] = None


def read_config(text: str) -> Config:
    """Raises `ValueError`, which names each field at fault."""
    try:
        tables = tomllib.loads(text)
        for describing in ("version", "schema_version", "task", "metadata", "source"):
            tables.pop(describing, None)
        return Config.model_validate(tables)
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"task.toml: {error}") from None
    except ValidationError as error:
        faults = [
            ".".join(map(str, fault["loc"]))
            + ": "
            + (
                "unknown field"
                if fault["type"] == "extra_forbidden"
                else fault["msg"].removeprefix("Value error, ")
            )
            for fault in error.errors()
        ]
        raise ValueError(f"task.toml: {'; '.join(faults)}") from None
