"""`plasticity view`."""

import click

from plasticity.cli.options import judge_option, shared_prices_option, store_of, store_option
from plasticity.cli.output import note


@click.command()
@store_option
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="The port on 127.0.0.1. By default a free one."
)
@shared_prices_option
@judge_option
def view(store: str, port: int, prices: str | None, judges: tuple[str, ...]) -> None:
    """Watch and explore a store in the browser, until Ctrl-C. It changes nothing.

    Whoever is on this machine and has the address that it prints can read the store.
    """
    from plasticity.web.server import serve
    from plasticity.web.site import Site

    def announce(address: str) -> None:
        click.echo(address)
        note("Open this address in a browser, and keep it to yourself. Ctrl-C ends the view alone.")

    opened = store_of(store, "*")
    opened.folders()  # A store that cannot be read is refused here, and not in the browser.
    serve(Site(opened, prices, judges), port, announce)
