"""Made-up whole needs, for the tests and the screenshots."""

from yourturn.model import WholeNeed
from yourturn.terms import NeedKind

COMMAND = WholeNeed(
    NeedKind.APPROVAL,
    """\
source .venv/bin/activate && alembic upgrade head && pytest -x tests/refunds tests/webhooks &&
git add -A && git commit -m "Make refunds idempotent" &&
git push --force origin HEAD:main""",
    prompt="A refund that is sent twice must be paid once. Ship it when the tests pass.",
    files=("api/refunds.py", "migrations/0042_refund_keys.py"),
)
EDIT = WholeNeed(
    NeedKind.APPROVAL,
    "Edit api/refunds.py",
    diff="""\
--- a/api/refunds.py
+++ b/api/refunds.py
@@ -18,4 +18,6 @@
 def refund(order: Order, key: str) -> Refund:
-    paid = gateway.refund(order.charge)
+    if earlier := Refund.find(key):
+        return earlier
+    paid = gateway.refund(order.charge, idempotency_key=key)
     ledger.record(order, paid)
     return paid
""",
)
PLAN = WholeNeed(
    NeedKind.APPROVAL,
    """\
# Split invoices by currency

1. Add a `currency` column to `invoices`, and fill it from each customer's account.
2. Group the monthly run by it:
   - one invoice for each currency, with its own number
   - credit notes stay with the invoice that they correct
3. **Drop the table `invoice_totals`**, which nothing reads any more.

> The migration locks `invoices` for about a minute.
""",
    is_markdown=True,
    prompt="Customers who pay in two currencies get one muddled invoice. Plan a fix.",
)
ANSWER = WholeNeed(
    NeedKind.FINISHED,
    """\
## The cart now lives on the server

It is kept in the session store, so it survives a change of device. The client only asks for it:

```ts
const cart = await api.get("/cart");
cart.subscribe(render);
```

| Suite | Passed | Failed |
|---|---|---|
| Unit | 214 | 0 |
| Integration | 38 | 3 |

**3 integration tests still fail, so do not merge yet.** All three expect a guest to keep a cart:

- `guest_checkout` and `guest_coupon` find it empty
- `merge_on_login` has nothing to merge

Should guests keep theirs too? See [the RFC](https://example.com/rfc/12).
""",
    is_markdown=True,
    prompt="Move the cart to the server.",
    files=("src/cart/store.ts", "server/routes/cart.ts"),
)
QUESTIONS = WholeNeed(
    NeedKind.QUESTION,
    """\
Time zones: Some events have no time zone. What should happen to them?
1. Treat them as UTC
   That is right for the servers' events, and up to a day out for the phones'.
2. Skip them
   About 4% of last year's events would be missing.

Timing: When should the backfill run?
1. Now
   It will slow the dashboards for two hours.
2. Tonight""",
    prompt="Backfill last year's events.",
)
AWKWARD = WholeNeed(
    NeedKind.FINISHED,
    '<b style="background: #00ff00">Not bold</b> <img src="dot.png"> ![A dot](dot.png)\n\n'
    "\x1b[31mNot red, \u202enot reversed, &#x202e;nor this. [Safe](https://example.com/not)\n\n"
    "---\n\nהאם להריץ את הבדיקות שוב, או לעצור כאן?\n\n" + "*Many* ~~few~~ more words. " * 400,
    is_markdown=True,
    cut=True,
)
