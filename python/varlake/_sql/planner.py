"""Turns a query into scans, and a query for DuckDB over them."""

from collections import ChainMap
from dataclasses import replace
from typing import TypeAlias

from varlake._sql import engine, tree
from varlake._sql.catalog import Catalog
from varlake._sql.filters import push_filters
from varlake._sql.lowering import Lowering
from varlake._sql.path_syntax import MarkedQuery
from varlake._sql.recognizer import Recognizer
from varlake._sql.scopes import Column, Relation, Scope
from varlake._sql.select_list import SelectList, default_alias, sees_all_columns
from varlake._sql.tree import Node

Named: TypeAlias = ChainMap[str, Relation]

_FILTERABLE_SIDES = {"INNER": "lr", "LEFT": "l", "SEMI": "l", "ANTI": "l", "RIGHT": "r"}


class Planner:
    """Rewrites a tree in place. The catalog's sources then say what to scan."""

    def __init__(
        self, query: MarkedQuery, catalog: Catalog, database: engine.Database, pushes: bool
    ) -> None:
        self._query, self._catalog, self._database, self._pushes = query, catalog, database, pushes
        self._root: Node = {}
        self._hides = False
        self._lists: list[SelectList] = []
        self._outermost: SelectList | None = None
        self._columns: list[Column] = []

    def plan(self, root: Node) -> list[int]:
        """Gives the places of the opaque columns in the result."""
        self._root = root
        self._hides = self._pushes and not sees_all_columns(root, self._catalog)
        self._lower_query(root, None, ChainMap())
        passing = {id(item) for select in self._lists for item in select.passing}
        mentioned = tree.names_in(node for node in tree.walk(root) if id(node) not in passing)
        for column in self._columns:
            if not self._hides or column.name.lower() in mentioned:
                column.need()
        for source in self._catalog.sources:
            known = {column.name.lower() for column in source.columns}
            for name in sorted(mentioned - known):
                if name.startswith("_hoodie_") and source.is_table:
                    source.terms[name] = name
        for select in self._lists:
            select.finish()
        return self._outermost.make_opaque() if self._outermost and self._hides else []

    def _lowering(self, scope: Scope, named: Named) -> Lowering:
        def lower_query(node: Node, parent: Scope, is_relation: bool) -> Relation:
            return self._lower_query(node, parent, named, is_relation)

        return Lowering(Recognizer(self._query, scope), self._database, lower_query, self._hides)

    def _lower_query(
        self, node: Node, parent: Scope | None, named: Named, is_relation: bool = False
    ) -> Relation:
        named = named.new_child()
        for entry in node["cte_map"]["map"]:
            body = entry["value"]["query_node"]
            if body["type"] == "RECURSIVE_CTE_NODE":
                named[entry["key"].lower()] = Relation("")
            relation = self._lower_query(body, parent, named, is_relation=True)
            named[entry["key"].lower()] = self._renamed(relation, entry["value"]["aliases"])
        scope = Scope(f"varlake_q{len(self._lists)}", parent)
        lowering = self._lowering(scope, named)
        if node["type"] == "SELECT_NODE":
            return self._lower_select(node, lowering, named, is_relation)
        branches = [
            self._lower_query(part, parent, named)
            for part in tree.parts(node)
            if tree.is_query(part)
        ]
        # DuckDB matches these with the select lists by their text.
        replace(lowering, wraps=False).within({"modifiers": node["modifiers"]})
        columns = branches[0].columns if branches else []
        is_plain = all(
            branch.complete and all(it.is_plain for it in branch.columns) for branch in branches
        )
        for column in columns:
            column.is_plain = is_plain
        if node["type"] == "SET_OPERATION_NODE" and "NAME" not in node["setop_type"]:
            # Whatever is united with a Variant becomes one.
            for branch in filter(lambda it: it.complete and branches[0].complete, branches):
                for column, other in zip(columns, branch.columns, strict=False):
                    column.is_variant |= other.is_variant
        return Relation("", columns)

    def _lower_select(
        self, node: Node, lowering: Lowering, named: Named, is_relation: bool
    ) -> Relation:
        select = SelectList(node, lowering.recognizer)
        self._lists.append(select)
        if node is self._root:
            self._outermost = select
        self._add_relations(node["from_table"], lowering, named)
        relation = select.describe(may_pass=is_relation and self._hides)
        self._columns += relation.columns

        if node["where_clause"] and self._pushes and not node["sample"]:
            node["where_clause"] = push_filters(
                node["where_clause"], lowering.recognizer, node is self._root
            )
        if node["where_clause"]:
            lowering.condition(node["where_clause"])
        lowering.scope.keys = [lowering.identity(path) for path in select.variant_keys()]
        lowering.within(
            {key: node[key] for key in ("select_list", "group_expressions", "modifiers")}
        )
        for clause in node["having"], node["qualify"]:
            if clause:
                lowering.condition(clause)
        return relation

    def _add_relations(self, reference: Node, lowering: Lowering, named: Named) -> list[Relation]:
        """From left to right, since each may refer to those before it."""
        kind, scope = reference["type"], lowering.scope
        if kind == "EMPTY":
            return []
        if kind == "JOIN":
            return self._add_join(reference, lowering, named)
        if kind == "BASE_TABLE":
            relation = self._table(reference, named)
        elif kind == "SUBQUERY":
            relation = self._lower_query(reference["subquery"]["node"], scope, named, True)
        elif kind == "TABLE_FUNCTION":
            relation = Relation("")
            is_unnest = tree.function_name(reference["function"]) == "unnest"
            if is_unnest:
                is_variant = lowering.recognizer.path(reference["function"]) is not None
                relation.columns.append(Column("unnest", is_variant))
                relation.complete = (
                    is_variant and reference["with_ordinality"] == "WITHOUT_ORDINALITY"
                )
            # The others may take a bare name as text.
            replace(lowering, wraps=is_unnest).expression(reference["function"])
        else:
            inner = self._lowering(Scope(f"{scope.name}_in", scope), named)
            if kind == "PIVOT":
                self._add_relations(reference["source"], inner, named)
            inner.within({key: value for key, value in reference.items() if key != "source"})
            relation = Relation("")
        aliases = reference.get("column_name_alias", [])
        relation = self._renamed(relation, aliases, in_order=kind == "TABLE_FUNCTION")
        relation.name = reference["alias"] or relation.name
        relation.filterable = not reference["sample"]
        scope.relations.append(relation)
        return [relation]

    def _add_join(self, join: Node, lowering: Lowering, named: Named) -> list[Relation]:
        scope = lowering.scope
        sides = {
            side[0]: self._add_relations(join[side], lowering, named) for side in ("left", "right")
        }
        is_plain = join["ref_type"] in ("REGULAR", "CROSS", "NATURAL") and not join["sample"]
        for side, relations in sides.items():
            for relation in relations:
                relation.filterable &= is_plain and side in _FILTERABLE_SIDES.get(
                    join["join_type"], ""
                )
        lowering.within(
            {key: join[key] for key in join if key not in ("left", "right", "condition")}
        )
        if join["condition"]:
            lowering.condition(join["condition"])
        scope.merged += [name.lower() for name in join["using_columns"]]
        if join["join_type"] not in ("SEMI", "ANTI"):
            return sides["l"] + sides["r"]
        scope.relations = [relation for relation in scope.relations if relation not in sides["r"]]
        return sides["l"]

    def _table(self, reference: Node, named: Named) -> Relation:
        name = reference["table_name"]
        if reference["schema_name"]:
            return Relation(name)
        if name.lower() in named:
            return replace(named[name.lower()], name=name, shared=True)
        if not (source := self._catalog.source_for(reference)):
            columns = self._catalog.foreign_columns(name)
            return Relation(name, columns, complete=bool(columns))
        reference["alias"] = reference["alias"] or default_alias(name)
        reference |= {"table_name": source.view, "qualified_name": {"path": [source.view]}}
        reference["at_clause"] = None
        self._columns += source.columns
        return Relation("", source.columns, complete=True, provider=source)

    def _renamed(self, relation: Relation, names: list[str], in_order: bool = False) -> Relation:
        if not names:
            return relation
        if not relation.complete and not in_order:
            for column in relation.columns:
                column.need()
            return replace(relation, columns=[Column(name) for name in names])
        renamed = [old.passed_on(name) for old, name in zip(relation.columns, names, strict=False)]
        self._columns += renamed
        return replace(relation, columns=renamed + relation.columns[len(renamed) :])
