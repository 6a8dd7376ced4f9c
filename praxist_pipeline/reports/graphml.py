"""The whole finding graph, for tools such as Gephi and yEd."""

import io
import re

import networkx as nx

from praxist_pipeline.garbage import without_collecting
from praxist_pipeline.graph.network import FindingGraph
from praxist_pipeline.reports.tables import edges, findings, results
from praxist_pipeline.store.research import Research

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_OF_THE_RESULT = ("stage", "status", "maturity", "late", "lanes", "retracted", "retracted_ancestor")


@without_collecting()
def annotated_graph(research: Research) -> FindingGraph:
    """Each node is a finding, with what its result measured. An edge points from the later finding."""
    graph: FindingGraph = nx.MultiDiGraph()
    task, by_id = research.task(), {row["id"]: row for row in results(research)}
    for finding in findings(research):
        if result := by_id.get(finding["result"]):
            finding |= {name: result[name] for name in _OF_THE_RESULT}
            finding |= {f"metrics.{name}": float(result["metrics"][name]) for name in task.metrics if result["metrics"]}
        node = finding.pop("id")
        graph.add_nodes_from(
            [(node, {name: _attribute(value) for name, value in finding.items() if value is not None})]
        )
    for number, edge in enumerate(edges(research)):
        # GraphML wants every edge's id to be unique in the file.
        graph.add_edge(edge["source"], edge["target"], key=f"e{number}", relation=edge["relation"])
    return graph


def _attribute(value: object) -> object:
    if isinstance(value, list):
        value = "; ".join(value)
    return _NOT_XML.sub("\ufffd", value) if isinstance(value, str) else value


@without_collecting()
def as_graphml(research: Research) -> bytes:
    file = io.BytesIO()
    nx.write_graphml(annotated_graph(research), file, infer_numeric_types=True)
    return file.getvalue()
