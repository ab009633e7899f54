"""The columns that a SELECT gives: their names, and which of them pass a source's column on."""

from collections.abc import Iterator
from pathlib import PurePath

from varlake._sql import tree
from varlake._sql.catalog import Catalog
from varlake._sql.recognizer import Recognizer
from varlake._sql.scopes import Column, Relation, Source
from varlake._sql.terms import Path
from varlake._sql.tree import Node

#: Table functions that cannot read a WITH query by its name, as query() and query_table() do.
_SELF_CONTAINED = ("unnest", "range", "generate_series", "read_", "json_each", "json_tree")


def default_alias(path: str) -> str:
    """As DuckDB names a file's relation."""
    return PurePath(path).name.partition(".")[0] or path


def _orders(node: Node) -> list[Node]:
    modifiers = node.get("modifiers", ())
    return [order["expression"] for modifier in modifiers for order in modifier.get("orders", ())]


def sees_all_columns(root: Node, catalog: Catalog) -> bool:
    """Whether the query uses columns without naming them, so that an added one would show."""
    nodes = list(tree.walk(root))
    ordering = {id(item) for node in nodes for item in _orders(node)}
    listed = {id(item) for node in nodes for item in node.get("select_list", ())}
    has_named = any(node["cte_map"]["map"] for node in nodes if tree.is_query(node))
    relations: dict[str, list[str]] = {}
    for node in nodes:
        if node.get("class") == "STAR":
            is_plain = id(node) in ordering or (id(node) in listed and not node["columns"])
            if not is_plain or node["expr"]:
                return True
        elif (
            node.get("type") in ("PIVOT", "POSITIONAL_REFERENCE")
            or node.get("ref_type") == "NATURAL"
        ):
            return True
        elif node.get("type") == "TABLE_FUNCTION":
            if has_named and not tree.function_name(node["function"]).startswith(_SELF_CONTAINED):
                return True
        elif node.get("type") in ("BASE_TABLE", "SUBQUERY") and "class" not in node:
            table = node.get("table_name", "")
            name = (node["alias"] or default_alias(table)).lower()
            relations[name] = [*relations.get(name, []), table]
    # A relation's name alone is its whole row, unless it has a column of that name.
    alone = (
        node["column_names"]
        for node in nodes
        if "column_names" in node and id(node) not in ordering
    )
    return any(
        not catalog.has_column(table, names[0])
        for names in alone
        if len(names) == 1
        for table in relations.get(names[0].lower(), ())
    )


class SelectList:
    def __init__(self, select: Node, recognizer: Recognizer) -> None:
        self._select, self._recognizer, self._scope = select, recognizer, recognizer.scope
        self._items: list[Node] = select["select_list"]
        #: Items that need their column only if someone needs them.
        self.passing: list[Node] = []
        #: By place in the result, the columns that it has unchanged, and the items that name them.
        self._unchanged: dict[int, Column] = {}
        self._naming: list[Node] = []

    def describe(self, may_pass: bool) -> Relation:
        """Names the items that will be rewritten, so that no name depends on how."""
        complete = True
        outputs: list[tuple[Column, Relation | None]] = []
        for item in self._items:
            if item["class"] == "STAR":
                relations = self._scope.covered_by(item)
                changes = item["columns"] or item["replace_list"] or item["rename_list"]
                complete &= bool(relations) and all(it.complete for it in relations)
                complete &= (
                    not changes and not item["qualified_exclude_list"] and not self._scope.merged
                )
                outputs += self._expand(item, relations)
            else:
                outputs.append(self._output(item, {column.name for column, _ in outputs}))
                # It may give any number of columns.
                complete &= tree.function_name(item) != "unnest" or outputs[-1][0].is_variant
        complete &= len({column.name.lower() for column, _ in outputs}) == len(outputs)
        passes = complete and self._keeps_rows_apart()
        if passes:
            self._unchanged = {i: column for i, (column, origin) in enumerate(outputs) if origin}
            self._naming = list(self.passing)
        passes &= may_pass
        if not passes:
            self.passing.clear()
        columns = []
        for column, origin in outputs:
            if origin and passes:
                columns.append(column.passed_on(column.name, (self._scope, origin)))
            else:
                column.need()
                is_plain = complete and not column.may_hold_variant()
                columns.append(Column(column.name, column.is_variant, is_plain=is_plain))
        return Relation("", columns, complete, self._scope)

    def _expand(self, star: Node, relations: list[Relation]) -> Iterator[tuple[Column, Relation]]:
        excluded = {name.lower() for name in star["exclude_list"]}
        replaced = {entry["key"].lower() for entry in star["replace_list"]}
        for relation in relations:
            for column in relation.columns:
                if column.name.lower() in replaced:
                    yield Column(column.name), relation
                elif column.name.lower() not in excluded:
                    yield column, relation

    def _output(self, item: Node, taken: set[str]) -> tuple[Column, Relation | None]:
        path = self._recognizer.path(item)
        is_variant = path is not None
        is_column = item["class"] == "COLUMN_REF" and not (path and path.steps)
        if not item["alias"] and not is_column and (name := self._name_if_rewritten(item)):
            item["alias"] = name
            for number in range(1, len(taken) + 1):
                if item["alias"] in taken:
                    item["alias"] = f"{name}_{number}"
        name = item["alias"] or item.get("column_names", [f"#{len(taken)}"])[-1]
        binding = self._scope.bind(item)
        is_plain = not self._recognizer.may_hold_variant(item)
        if item["alias"]:
            self._scope.aliases[name.lower()] = is_variant
        if not binding or binding.members or binding.scope is not self._scope:
            return Column(name, is_variant, is_plain=is_plain), None
        self.passing.append(item)
        return binding.column.passed_on(name), binding.relation

    def _name_if_rewritten(self, item: Node) -> str | None:
        parts = [part for part in tree.walk(item) if "class" in part]
        if any(part["class"] == "SUBQUERY" or self._recognizer.path(part) for part in parts):
            return self._name_of(item)
        # What columns(...) gives is named by DuckDB, whatever it is.
        if any(part["class"] == "STAR" for part in parts):
            return None
        takers = (part for part in parts if "arguments" in part or part["class"] == "CAST")
        operands = (operand for taker in takers for operand in tree.operands_of(taker))
        is_wrapped = any(map(self._recognizer.may_hold_variant, operands))
        return tree.expression_text(item) if is_wrapped else None

    def _name_of(self, item: Node) -> str:
        """A path is named by its last field, whatever it is cast to."""
        path = self._recognizer.path(item["child"] if item["class"] == "CAST" else item)
        fields = [step for step in path.steps if isinstance(step, str) and step] if path else []
        return fields[-1] if fields else self._recognizer.query.name_for(tree.expression_text(item))

    def _keeps_rows_apart(self) -> bool:
        """Whether a column more or fewer leaves the rows as they are."""
        select = self._select
        return not (
            select["group_sets"]
            or select["having"]
            or select["aggregate_handling"] != "STANDARD_HANDLING"
            or any(modifier["type"] == "DISTINCT_MODIFIER" for modifier in select["modifiers"])
            or any(order["class"] in ("STAR", "CONSTANT") for order in _orders(select))
        )

    def variant_keys(self) -> list[Path]:
        keys = list(self._select["group_expressions"])
        for key in list(keys):
            if key.get("literal", {}).get("kind") == "INTEGER":
                keys += self._items[int(key["literal"]["text"]) - 1 :][:1]
            elif key["class"] == "COLUMN_REF" and not self._scope.bind(key):
                name = key["column_names"][0].lower()
                keys += [item for item in self._items if item["alias"].lower() == name]
        if self._select["aggregate_handling"] == "FORCE_AGGREGATES":
            keys += self._items
        return [path for key in keys if (path := self._recognizer.path(key))]

    def make_opaque(self) -> list[int]:
        """Of the outermost query, once lowered. Gives the places of those columns in the result.

        Converting a document to DuckDB's own form takes several times as long as reading it.
        """
        own = {id(item) for item in self._items if item["class"] == "STAR"}
        own |= set(map(id, self._naming))
        others = [node for node in tree.walk(self._select) if id(node) not in own]
        if any(node.get("relation_name") for node in others):
            return []
        used = tree.names_in(others)
        places: dict[Column, list[int]] = {}
        for relation in self._scope.relations:
            if isinstance(relation.provider, Source):
                places |= {it: [] for it in relation.columns if it.is_variant and not it.parent}
        for place, column in self._unchanged.items():
            stored = column.parent or column
            if {column.name.lower(), stored.name.lower()} & used:
                places.pop(stored, None)
            elif stored in places:
                places[stored].append(place)
        for stored, found in places.items():
            stored.is_opaque = bool(found)
        return [place for found in places.values() for place in found]

    def finish(self) -> None:
        """Once all hidden columns are known."""
        for item in self._items:
            if item["class"] == "STAR":
                providers = (it.provider for it in self._scope.covered_by(item) if it.provider)
                item["exclude_list"] += sorted({name for it in providers for name in it.hidden})
        self._items += self._scope.carried.values()
