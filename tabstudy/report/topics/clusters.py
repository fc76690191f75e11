"""Diagnostics of a k-means step: the choice of k, cluster profiles, and a PCA projection."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_score

from tabstudy.core.limits import MIN_ROWS_TO_STORE
from tabstudy.modeling import inspection
from tabstudy.modeling.inspection import Clustering
from tabstudy.report.document import Panel
from tabstudy.report.parts import charts, colours
from tabstudy.report.parts.formatting import format_number, format_percent, join_sentences
from tabstudy.report.parts.frames import build_grid, get_top_row
from tabstudy.report.parts.inputs import ReportInputs

_VOXEL_SIZE = 0.4  # the edge length of a voxel of the projection, in standard deviations


def build_panels(inputs: ReportInputs) -> Iterator[Panel]:
    rows = inputs.inspected_rows
    for name, model in inputs.single_predictors.items():
        if clustering := inspection.extract_clustering(model, rows):
            target = inputs.numeric_target[rows.index]
            if len(table := evaluate_cluster_counts(clustering, target)):
                yield _build_choice_panel(inputs, table)
            yield _build_profile_panel(
                inputs,
                compute_cluster_profiles(clustering, target),
                inputs.describe_derived_columns(clustering.frame, name),
            )
            yield _build_projection_panel(clustering)
            return


def evaluate_cluster_counts(clustering: Clustering, target: pd.Series) -> pd.DataFrame:
    """Return, for each k, the silhouette score and the range of the clusters' mean targets."""
    rows, points = [], clustering.scaled
    for k in range(2, min(max(9, clustering.k + 1), len(np.unique(points, axis=0)))):
        labels = (
            clustering.labels
            if k == clustering.k
            else KMeans(k, n_init=3, random_state=0).fit_predict(points)
        )
        silhouette = silhouette_score(points, labels, sample_size=2_000, random_state=0)
        rows.append((k, silhouette, np.ptp(target.groupby(labels).mean()), k == clustering.k))
    return pd.DataFrame(rows, columns=["k", "silhouette", "separation", "used"])


def _build_choice_panel(inputs: ReportInputs, table: pd.DataFrame) -> Panel:
    def format_separation(value: float) -> str:
        return f"{100 * value:.1f} points" if inputs.classes else format_number(value)

    best_silhouette, best_separation = (
        get_top_row(table, "silhouette"),
        get_top_row(table, "separation"),
    )
    tooltips = [
        charts.format_tooltip(
            f"k = {row.k}",
            {"silhouette": f"{row.silhouette:.3f}", "gap": format_separation(row.separation)},
        )
        for row in table.itertuples()
    ]
    colour_values = [colours.ACCENT if used else colours.PALE for used in table["used"]]
    labels = {"silhouette": "silhouette", "separation": f"gap in the {inputs.mean_label}"}
    return Panel(
        name="cluster_choice",
        title="How many clusters",
        finding=join_sentences(
            f"The clusters are tidiest at k = {best_silhouette['k']}, where their "
            f"{inputs.mean_label} differs by up to "
            f"{format_separation(best_silhouette['separation'])}",
            "No other k has a wider gap"
            if best_separation["k"] == best_silhouette["k"]
            else f"The gap is widest at k = {best_separation['k']}: "
            f"{format_separation(best_separation['separation'])}",
        ),
        table=table,
        charts=[
            charts.build_chart(
                [charts.build_vertical_bars(table["k"], table[key], tooltips, colour_values)],
                "k",
                label,
                height=200,
                xaxis={"dtick": 1},
                yaxis=charts.PERCENT_AXIS if inputs.classes and key == "separation" else {},
            )
            for key, label in labels.items()
        ],
        note=f"The dark bar is the k in use. On {len(inputs.inspected_rows):,} training rows.",
    )


def compute_cluster_profiles(clustering: Clustering, target: pd.Series) -> pd.DataFrame:
    """Return each cluster's row count, mean target, and means of the first eight columns."""
    table = clustering.frame.iloc[:, :8].groupby(clustering.labels).mean().add_prefix("mean ")
    table.insert(0, "target", target.groupby(clustering.labels).mean())
    table.insert(0, "rows", target.groupby(clustering.labels).size())
    return table.sort_values("target").reset_index(names="cluster")


def _build_profile_panel(inputs: ReportInputs, table: pd.DataFrame, terms: dict[str, str]) -> Panel:
    low, high, formatter = table.iloc[0], table.iloc[-1], inputs.format_mean
    rows = [
        [str(cluster), f"{size:,}", formatter(target), *map(format_number, means)]
        for cluster, size, target, *means in table.itertuples(index=False)
    ]
    return Panel(
        name="cluster_profile",
        title="Who is in each cluster",
        finding=f"The {inputs.mean_label} runs from {formatter(low['target'])} in cluster "
        f"{low['cluster']:.0f} to {formatter(high['target'])} in cluster {high['cluster']:.0f}.",
        table=table,
        grids=[build_grid(["cluster", "rows", inputs.mean_label, *table.columns[3:]], rows)],
        terms={name: description for name, description in terms.items() if f"mean {name}" in table},
    )


def project_clusters(clustering: Clustering) -> tuple[pd.DataFrame, float]:
    """Return voxel counts in three principal components, and their explained variance ratio.

    Rows are aggregated into voxels, so that no individual row is disclosed.
    """
    pca = PCA(min(3, clustering.scaled.shape[1]), svd_solver="covariance_eigh")
    voxels = pd.DataFrame(
        (pca.fit_transform(clustering.scaled) / _VOXEL_SIZE).round() * _VOXEL_SIZE
    )
    voxels = voxels.reindex(columns=range(3), fill_value=0.0).set_axis(
        ["pc1", "pc2", "pc3"], axis=1
    )
    counts = voxels.assign(cluster=clustering.labels).value_counts(sort=False)
    counts = counts[counts >= min(MIN_ROWS_TO_STORE, counts.max())]
    return counts.reset_index(name="rows"), pca.explained_variance_ratio_.sum()


def _build_projection_panel(clustering: Clustering) -> Panel:
    table, explained_variance = project_clusters(clustering)
    parts = {f"cluster {cluster}": part for cluster, part in table.groupby("cluster")}
    palette = colours.assign_class_colours(parts)
    traces = []
    for name, part in parts.items():
        tooltips = [charts.format_tooltip(name, {"rows": f"{size:,}"}) for size in part["rows"]]
        sizes = charts.to_json_values(3 + 10 * np.sqrt(part["rows"] / table["rows"].max()))
        scatter = charts.build_scatter(
            part["pc1"], part["pc2"], tooltips, palette[name], size=sizes, line={"width": 0}
        )
        traces.append(scatter | {"type": "scatter3d", "z": charts.to_json_values(part["pc3"])})
    scene = {
        f"{axis}axis": {
            "title": {"text": f"PC{index}"},
            "showticklabels": False,
            "showspikes": False,
        }
        for index, axis in enumerate("xyz", start=1)
    }
    # At this camera distance, the whole cube is visible at any rotation.
    camera = {"camera": {"eye": {"x": 1.7, "y": 1.7, "z": 1.1}}, "aspectmode": "cube"}
    chart = charts.build_chart(
        traces,
        height=480,
        legend=charts.build_legend(palette),
        scene=scene | camera | {"dragmode": "turntable"},
        margin=dict.fromkeys("lrtb", 0),
    )
    return Panel(
        name="cluster_view",
        title="The clusters in three principal components",
        finding=f"This view holds {format_percent(explained_variance)} of the variance of the "
        "clustered columns.",
        table=table,
        charts=[chart],
        note="Drag to rotate. Each dot is a cell of a grid, sized by its rows. The emptiest cells "
        "are left out.",
    )
