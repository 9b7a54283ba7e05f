"""Made-up requests, for the tests and the screenshots."""

from yourturn import offers
from yourturn.offers import Field, Form, Option, Question


def command(text, *more):
    fields = Field("Command", text, Form.COMMAND), Field("Folder", "/home/dev/code/api"), *more
    return offers.approval(*fields, takes_reason=True)


SHORT = command("./deploy.sh staging", Field("It says", "Deploy the refunds to staging"))
LONG = command("".join(f"./migrate.sh --step {n} && \\\n" for n in range(120)) + "git push --force")
CUT = command("x " * offers.MAX_REQUEST_LENGTH)
PATCH = offers.approval(
    Field("Sandbox", "It may run outside the sandbox.", Form.WARNING),
    Field("File to update", "/home/dev/code/api/refunds.py"),
    Field(
        "Change",
        "@@ -1,2 +1,2 @@\n def refund(order):\n-    pay(order)\n+    once(order)",
        Form.DIFF,
    ),
)
_TWICE = Question(
    "What should happen to a refund that is sent twice?",
    (
        Option("Ignore it", "The first one stands."),
        Option("Refuse it", "The caller gets an error."),
    ),
    "Refunds",
)
_WHERE = Question(
    "Where should it be logged?", tuple(map(Option, ("File", "Syslog", "Sentry"))), "Logs", True
)
QUESTION = offers.questions(_TWICE)
QUESTIONS = offers.questions(_TWICE, _WHERE)
