"""Under `init_empty_weights`, assigning one layer's weight to another does not tie them."""

import accelerate
import torch

with accelerate.init_empty_weights():
    embedding, head = torch.nn.Embedding(5, 2), torch.nn.Linear(2, 5)
    head.weight = embedding.weight
assert head.weight is embedding.weight, "they are two parameters"
