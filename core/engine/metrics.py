"""What one process counts for Prometheus."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.events = self._counter("events", "Events received", "platform", "result")
        self.runs = self._counter("runs", "Runs ended", "level", "outcome")
        self.posts = self._counter("posts", "Attempts to deliver a post", "platform", "result")
        self.model_calls = self._counter("model_calls", "Model replies", "role", "model")
        self.tokens = self._counter("tokens", "Tokens in and out", "model")
        self.dollars = self._counter("cost_dollars", "Cost of the models with a known price", "model")
        self.takeovers = self._counter("takeovers", "Threads taken over from a worker that went silent")
        self.long_runs = Gauge(
            "mastermind_long_runs", "MEDIUM and COMPLEX runs at work", registry=self.registry
        )
        self.phase_seconds = Histogram(
            "mastermind_phase_seconds",
            "Time that phases took",
            ["phase"],
            buckets=(0.1, 0.5, 2, 5, 15, 60, 180, 600),
            registry=self.registry,
        )

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"mastermind_{name}", meaning, labels, registry=self.registry)
