"""Two accumulating writes in a row move a tensor to a new buffer instead of writing its own."""

from tinygrad import Tensor

count = Tensor([0.0]).realize()
buffer = count.uop.base.realized
count += 1
count += 1
count.realize()
assert count.uop.base.realized is buffer, "the writes went to a new buffer"
