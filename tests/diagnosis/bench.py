"""A lab with a judge."""

from tests.support.judge import judging, records_of
from tests.support.lab import Lab
from tests.support.model_server import ModelServer


class JudgedLab(Lab):
    def __enter__(self):
        self.judge = self.enter_context(ModelServer(judging(), key="sk-judge-0123456789abcdef"))
        self.environment["PLASTICITY_JUDGE_API_KEY"] = self.judge.key
        return self

    def arguments(self, *more, max_usd=100):
        judge = self.judge.model("anthropic")
        options = ["--provider", "anthropic", "--model", judge["name"], "--base-url", judge["baseUrl"]]
        return ["diagnose", self.name, *options, "--max-output-tokens", 4000, "--max-usd", max_usd, *more]

    def diagnose(self, *more, ends_with=0, **options):
        return self.launch(*self.arguments(*more, **options)).ends_with(ends_with)

    def rate(self, *arguments):
        """Of both splits together."""
        (only,) = self.read("rates", "--pool", "train", "--pool", "id", *arguments)
        return only

    def asked(self):
        return [records_of(request.conversation) for request in self.judge.requests]
