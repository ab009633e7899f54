"""Which relation a name belongs to, and the hidden columns that carry pushed terms up to it."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from varlake._arrow import holds_variant, is_variant
from varlake._sql import tree
from varlake._sql.terms import identifier
from varlake._sql.tree import Node


@dataclass(eq=False)
class Source:
    """One mention of a table or of files, which becomes one scan."""

    label: str
    view: str
    paths: list[str]
    options: dict[str, Any]
    columns: list[Column] = field(default_factory=list)
    #: Names by expression.
    terms: dict[str, str] = field(default_factory=dict)
    #: Names of the terms that are Variants.
    variants: set[str] = field(default_factory=set)
    #: The expression that would fail, by the name of the term that says where.
    failures: dict[str, str] = field(default_factory=dict)
    filters: list[str] = field(default_factory=list)
    #: For messages: the path behind each name that a hidden column has on its way up.
    spellings: dict[str, str] = field(default_factory=dict)

    @property
    def hidden(self) -> list[str]:
        return list(self.terms.values())

    @property
    def is_table(self) -> bool:
        return os.path.isdir(os.path.join(self.paths[0], ".hoodie"))

    def hide(self, expression: str) -> str:
        return self.terms.setdefault(expression, f"{self.view}_{len(self.terms)}")


@dataclass(eq=False)
class Column:
    name: str
    is_variant: bool = False
    #: For a source's own column, and for those that pass one on unchanged.
    source: Source | None = None
    arrow_field: pa.Field | None = None
    #: The column that this one passes on; and, unless it is only renamed, through which query.
    parent: Column | None = None
    through: tuple[Scope, Relation] | None = None
    needed: bool = False
    #: For a source's Variants that the query only gives back, and so DuckDB need not understand.
    is_opaque: bool = False
    #: For a computed column: whether it is certain to be no Variant, and to hold none.
    is_plain: bool = False

    def may_hold_variant(self) -> bool:
        if self.arrow_field is not None:
            return holds_variant(self.arrow_field)
        return self.parent.may_hold_variant() if self.parent else not self.is_plain

    def passed_on(self, name: str, through: tuple[Scope, Relation] | None = None) -> Column:
        return Column(name, self.is_variant, self.source, self.arrow_field, self, through)

    def need(self) -> None:
        self.needed = True
        if self.parent:
            self.parent.need()

    def is_direct(self) -> bool:
        return not self.through and (self.parent is None or self.parent.is_direct())

    def carry(self, hidden: str) -> str:
        """The name that a hidden column of the source has beside this column."""
        name = self.parent.carry(hidden) if self.parent else hidden
        return self.through[0].carry(self.through[1].reference(name)) if self.through else name


@dataclass(eq=False)
class Relation:
    name: str
    columns: list[Column] = field(default_factory=list)
    #: Whether `columns` has them all, in order.
    complete: bool = False
    provider: Source | Scope | None = None
    #: Whether another relation may have the same provider, and so the same hidden columns.
    shared: bool = False
    #: Whether dropping rows early leaves the joins above it with the same result.
    filterable: bool = True

    def reference(self, hidden: str) -> Node:
        return tree.column(self.name, hidden) if self.shared else tree.column(hidden)


@dataclass(frozen=True)
class Binding:
    """What a column reference means. `members` go on into a struct."""

    scope: Scope
    relation: Relation
    column: Column
    members: list[str]

    def stored(self) -> tuple[str, pa.Field] | None:
        """The same in its source's scan, if it comes from one."""
        if (current := self.column.arrow_field) is None:
            return None
        names = [current.name]
        for member in self.members:
            is_struct = pa.types.is_struct(current.type) and not is_variant(current)
            found = [it for it in current.type if it.name.lower() == member] if is_struct else []
            if len(found) != 1:
                return None
            current = found[0]
            names.append(current.name)
        return ".".join(map(identifier, names)), current

    def is_variant(self) -> bool:
        stored = self.stored()
        return is_variant(stored[1]) if stored else self.column.is_variant and not self.members

    def may_hold_variant(self) -> bool:
        stored = self.stored()
        return holds_variant(stored[1]) if stored else self.column.may_hold_variant()


@dataclass(eq=False)
class Scope:
    """One SELECT."""

    name: str
    parent: Scope | None = None
    relations: list[Relation] = field(default_factory=list)
    #: The columns of USING, each of which stands for those of two relations.
    merged: list[str] = field(default_factory=list)
    #: The parameters of the lambdas around the current expression, and whether each is a Variant.
    shadowed: dict[str, bool] = field(default_factory=dict)
    #: Whether each alias of the select list is of a Variant.
    aliases: dict[str, bool] = field(default_factory=dict)
    #: Of a grouped query: the keys that are Variants. Only they remain after the grouping.
    keys: list[Any] = field(default_factory=list)
    #: Select items that pass hidden columns on, by what they refer to.
    carried: dict[str, Node] = field(default_factory=dict)

    @property
    def hidden(self) -> list[str]:
        return [item["alias"] for item in self.carried.values()]

    def carry(self, reference: Node) -> str:
        item = reference | {"alias": f"{self.name}_{len(self.carried)}"}
        return str(self.carried.setdefault(repr(reference["column_names"]), item)["alias"])

    def covered_by(self, star: Node) -> list[Relation]:
        name = star["relation_name"].lower()
        return [relation for relation in self.relations if name in ("", relation.name.lower())]

    def bind(self, node: Node) -> Binding | None:
        """None unless the meaning is certain."""
        if node["class"] != "COLUMN_REF":
            return None
        first, *rest = (name.lower() for name in node["column_names"])
        if first in self.shadowed or (first in self.merged and not rest):
            return None
        named = [relation for relation in self.relations if relation.name.lower() == first and rest]
        found = self._find(named, rest[0], rest[1:]) if named else []
        if not found and all(relation.complete for relation in named):
            found = self._find(self.relations, first, rest)
        if found or named or first in self.aliases:
            return found[0] if len(found) == 1 else None
        is_known = rest or all(relation.complete for relation in self.relations)
        return self.parent.bind(node) if self.parent and is_known else None

    def _find(self, relations: list[Relation], name: str, members: list[str]) -> list[Binding]:
        return [
            Binding(self, relation, column, members)
            for relation in relations
            for column in relation.columns
            if column.name.lower() == name
        ]
