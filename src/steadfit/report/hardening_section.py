"""The section on what a model was trained against, and at what price."""

from steadfit.evaluation.price import Price
from steadfit.fitted.tolerances import Hardening
from steadfit.fitted.view import ModelView
from steadfit.report.blocks import Block, Section, Table


def hardening_section(view: ModelView, hardening: Hardening, price: Price | None) -> Section:
    blocks: list[Block] = []
    if price is not None:
        header, *rows = price.table()
        caption = (
            f"{price.verdict} Both models are scored on the same held-out rows. The worst case is "
            "a ceiling: it gives each row that may be off its most harmful error."
        )
        blocks.append(
            Table("The plain and the hardened model", caption, header, [*map(list, rows)])
        )
    return Section("hardening", "What was it trained against?", hardening.text(view.first), blocks)
