"""PyTorch, in a worker that has only the cases and checks of specification 1.0."""

from varspec.adapters import torch
from varspec.runner import workload
from varspec.testing.execute import Job, jobs
from varspec.versions import FIRST

workload.jobs = lambda *given: [job for job in jobs(*given) if job.case.version == FIRST]
Job.versions = [FIRST]


class Torch(torch.Torch):
    pass
