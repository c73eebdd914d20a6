"""The gate: compares a run with a baseline, and brings a baseline up to date."""

from varspec.gate.against import judge_against
from varspec.gate.baseline import Baseline
from varspec.gate.judging import judge, judge_result, judge_support
from varspec.gate.reading import load_baseline
from varspec.gate.releases import compare
from varspec.gate.support import check_adapter, check_devices, check_parent
from varspec.gate.updating import obstacle_to_recording, record_runs, update_baseline

__all__ = [
    "Baseline",
    "check_adapter",
    "check_devices",
    "check_parent",
    "compare",
    "judge",
    "judge_against",
    "judge_result",
    "judge_support",
    "load_baseline",
    "obstacle_to_recording",
    "record_runs",
    "update_baseline",
]
