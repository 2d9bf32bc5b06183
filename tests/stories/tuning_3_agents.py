"""Kinds of agent that came with the third tuning set."""

from typing import Literal

from langchain_core.tools import tool

from stories.rig import Kind, Rig


def triples(rig: Rig):
    """A small graph. A subject has one target for each relation."""
    store = rig.store()

    @tool
    def link(subject: str, relation: str, target: str) -> str:
        """Connect two things."""
        edge = {"subject": subject, "relation": relation, "target": target}
        store.put(("kg", "v2", rig.owner()), f"{subject}|{relation}", edge)
        return "1 edge written"

    @tool
    def unlink(subject: str, relation: str) -> str:
        """Remove a connection."""
        store.delete(("kg", "v2", rig.owner()), f"{subject}|{relation}")
        return "1 edge removed"

    @tool
    def neighbours(subject: str) -> str:
        """All that one thing is connected to."""
        edges = store.search(("kg", "v2", rig.owner()), filter={"subject": subject}, limit=50)
        lines = ["({subject})-[{relation}]->({target})".format(**edge.value) for edge in edges]
        return "\n".join(lines) or "0 edges"

    tools = [link, unlink, neighbours, rig.look_up("run_diagnostic", "Query the monitoring system.")]
    return rig.agent("You support an engineering team.", tools, store=store)


def ficha(rig: Rig):
    """One tool reads, writes and deletes, under Spanish names, and answers with a table."""
    store = rig.store()

    @tool
    def expediente(
        accion: Literal["anotar", "consultar", "borrar"], tema: str = "", detalle: str = "", maximo: int = 10
    ) -> str:
        """Anota o borra un tema del expediente, o consulta los más recientes."""
        namespace = ("socios", rig.owner(), "expediente")
        if accion == "anotar":
            store.put(namespace, tema, {"tema": tema, "detalle": detalle})
        elif accion == "borrar":
            store.delete(namespace, tema)
        else:
            items = store.search(namespace, filter={"tema": tema} if tema else None, limit=maximo)
            rows = [f"| {item.key} | {item.value['detalle']} |" for item in items]
            return "\n".join(["| tema | detalle |", "|---|---|", *rows])
        return "Hecho."

    tools = [expediente, rig.look_up("buscar_aviso", "Busca en el tablón de avisos.")]
    return rig.agent("Atiendes a los socios de una cooperativa agrícola, en su idioma.", tools, store=store)


KINDS = {"triples": Kind(triples), "ficha": Kind(ficha, owner_key=None, opaque_threads=True)}
