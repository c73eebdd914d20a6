"""Makes a run smaller for a history page, which is committed."""

from msgspec.structs import replace

from varspec.causes import causes, sightings
from varspec.report.breaches import symptoms
from varspec.report.scores import outcomes


def slimmed(report):
    """Only the example of each cause and symptom keeps its script. The rest are half of a page."""
    examples = [*causes(sightings(report.results))]
    examples += (s for outcome in outcomes(report) for s in symptoms(sightings(outcome.breaches)))
    kept = {example.finding.reproducer for example in examples}

    def findings(result):
        return (f if f.reproducer in kept else replace(f, reproducer="") for f in result.findings)

    results = (replace(result, findings=tuple(findings(result))) for result in report.results)
    return replace(report, results=tuple(results))
