"""The real pi, offline and with a model of our own."""

from tests.live.configured import BoxedInterface, Configured


class PiInterface(BoxedInterface):
    ready = "scripted"  # The footer, once it names the model.
    busy = "Working"
    exit_command = "/quit"
    shell_tool = "bash"


class Pi(Configured):
    program = "pi"
    arguments = ("--provider", "ours", "--model", "scripted")
    settings_file = ".pi/agent/models.json"
    interface = PiInterface

    def settings(self, project):
        api = {"baseUrl": f"{self.model.url}/v1", "api": "openai-completions"}
        return {
            "providers": {"ours": api | {"apiKey": "not-a-key", "models": [{"id": "scripted"}]}}
        }

    def environment(self):
        return {"PI_OFFLINE": 1, "PI_TELEMETRY": 0}

    def sessions(self):
        paths = sorted(self.home.glob(".pi/agent/sessions/*/*.jsonl"))
        return [path.stem.partition("_")[2] for path in paths]
