"""Scripted turns that several cases share, as (prompt, directives)."""

import json

FIRST = ("What is in cart.py?", "{{think It is a short file.}}{{say A single price constant.}}")
SECOND = ("Do we need a gift note?", "{{say Yes, as an optional field.}}")
THIRD = ("Where does postage go?", "{{say Add postage after the subtotal.}}")
ASIDE = ("Try a gift box instead.", "{{say A box adds 250 cents.}}")

SHELL = (
    "Inspect the cart.",
    "{{think Read before judging.}}{{say Opening it.}}{{sh cat cart.py}}"
    "{{sh echo linter is missing; exit 3}}{{say The price is 10, and nothing lints it.}}",
)
SHELL_OUTPUT = ["PRICE = 10", "linter is missing"]

PATCH = "*** Begin Patch\n*** Update File: cart.py\n@@\n-PRICE = 10\n+PRICE = 14\n*** End Patch"
PLAN = {
    "plan": [
        {"step": "Open the cart", "status": "completed"},
        {"step": "Set the price", "status": "in_progress"},
    ]
}
EDIT = (
    "Set the price to 14.",
    "{{call update_plan "
    + json.dumps(PLAN)
    + "}}{{custom apply_patch "
    + PATCH
    + "}}{{say It is 14 now.}}",
)

TASK = ("Measure cart.py in lines.", "{{hang 1}}{{sh wc -l cart.py}}{{say It has one line.}}")
