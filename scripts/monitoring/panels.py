"""The few shapes that the dashboards are made of. A panel's queries go by their legends."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any

from grafana_foundation_sdk.builders import bargauge, dashboard, prometheus, stat, timeseries, xychart
from grafana_foundation_sdk.builders.common import ReduceDataOptions, VizLegendOptions, VizTooltipOptions
from grafana_foundation_sdk.models import common
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.xychart import SeriesMapping, XYShowMode

GRAFANA_VERSION = "11.6.0"
WIDTH = 24

_SOURCE = model.DataSourceRef(type_val="prometheus", uid="${datasource}")

Queries = dict[str, str]
Panel = Any
"""The SDK's panel builders share their methods, but no base class."""


def _filled(panel: Panel, title: str, unit: str, queries: Queries, note: str, *, instant: bool) -> Panel:
    panel.title(title).description(note).unit(unit).datasource(_SOURCE)
    for letter, (legend, expr) in zip(ascii_uppercase, queries.items(), strict=False):
        query = prometheus.Dataquery().ref_id(letter).expr(expr).legend_format(legend)
        panel.with_target(query.instant() if instant else query.range())
    return panel


def _latest() -> ReduceDataOptions:
    return ReduceDataOptions().calcs(["lastNotNull"])


def _with_legend(panel: Panel) -> Panel:
    legend = VizLegendOptions().show_legend(True).display_mode(common.LegendDisplayMode.LIST)
    panel.legend(legend.placement(common.LegendPlacement.BOTTOM))
    return panel.tooltip(VizTooltipOptions().mode(common.TooltipDisplayMode.MULTI))


def figure(title: str, unit: str, queries: Queries, note: str = "", *, named: bool = False) -> Panel:
    text = common.BigValueTextMode.VALUE_AND_NAME if named else common.BigValueTextMode.VALUE
    panel = stat.Panel().height(4).reduce_options(_latest()).color_mode(common.BigValueColorMode.NONE)
    return _filled(panel.text_mode(text), title, unit, queries, note, instant=True)


def bars(title: str, unit: str, queries: Queries, note: str = "") -> Panel:
    panel = bargauge.Panel().height(8).reduce_options(_latest()).orientation(common.VizOrientation.HORIZONTAL)
    panel.display_mode(common.BarGaugeDisplayMode.BASIC).min(0)
    # Without this, a bar that stands alone has no name.
    (legend,) = queries
    panel.display_name(legend.replace("{{", "${__field.labels.").replace("}}", "}"))
    panel.color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.PALETTE_CLASSIC))
    return _filled(panel, title, unit, queries, note, instant=True)


def graph(title: str, unit: str, queries: Queries, note: str = "") -> Panel:
    panel = _with_legend(timeseries.Panel().height(8).axis_soft_min(0))
    return _filled(panel, title, unit, queries, note, instant=False)


def curve(title: str, x_then_y: Queries, note: str) -> Panel:
    panel = xychart.Panel().height(10).mapping(SeriesMapping.AUTO).series([xychart.XYSeriesConfig()])
    panel.show(XYShowMode.POINTS_AND_LINES)
    panel.with_transformation(model.DataTransformerConfig("joinByField", options={"mode": "outer"}))
    return _filled(_with_legend(panel), title, "none", x_then_y, note, instant=False)


def choice(name: str, label: str, series: str) -> dashboard.QueryVariable:
    variable = dashboard.QueryVariable(name).label(label).query(f"label_values({series}, {name})")
    variable.refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED).sort(model.VariableSort.ALPHABETICAL_ASC)
    return variable.datasource(_SOURCE)


def choices(name: str, label: str, series: str) -> dashboard.QueryVariable:
    everything = model.VariableOption(text="All", value="$__all")
    return choice(name, label, series).multi(True).include_all(True).current(everything)


def board(
    title: str, since: str, variables: Sequence[dashboard.QueryVariable], *rows: Sequence[Panel]
) -> model.Dashboard:
    """The panels of a row share its width."""
    whole = dashboard.Dashboard(f"Plasticity: {title}").uid(f"plasticity-{title.replace(' ', '-')}")
    whole.tags(["plasticity"]).time(f"now-{since}", "now").refresh("1m").readonly()
    whole.link(
        dashboard.DashboardLink("Plasticity").type(model.DashboardLinkType.DASHBOARDS).tags(["plasticity"])
    )
    whole.with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
    for variable in variables:
        whole.with_variable(variable)
    for number, panel in enumerate((panel.span(WIDTH // len(row)) for row in rows for panel in row), 1):
        # Grafana takes a panel without a version for an old one, and rewrites its options.
        panel.build().plugin_version = GRAFANA_VERSION
        whole.with_panel(panel.id(number))
    return whole.build()
