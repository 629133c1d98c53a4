"""torch's multi-head attention in steps that LRP has rules for."""

from typing import Any

import torch
from torch.nn import functional as F

_ARGUMENTS = (
    "query key value width heads weight bias bias_k bias_v add_zero_attn dropout out_weight out_bias training"
    " key_padding_mask need_weights attn_mask"
)


def multi_head_attention(*args: Any, **kwargs: Any) -> tuple[torch.Tensor, None] | None:
    """Compute `F.multi_head_attention_forward` on (tokens, batch, width), or return None for its rarer options."""
    given = dict(zip(_ARGUMENTS.split(), args, strict=False)) | kwargs
    is_rare = any(given.get(key) is not None for key in ("bias_k", "static_k")) or given["add_zero_attn"]
    if is_rare or given["weight"] is None or given["query"].ndim != 3:
        return None
    biases = [None] * 3 if given["bias"] is None else given["bias"].chunk(3)
    projections = zip(
        (given[name] for name in ("query", "key", "value")), given["weight"].chunk(3), biases, strict=True
    )
    q, k, v = (
        F.linear(*projection).unflatten(2, (given["heads"], -1)).permute(1, 2, 0, 3) for projection in projections
    )
    mask = torch.zeros(len(q), given["heads"], q.shape[2], k.shape[2])
    for name, shape in (("attn_mask", mask.shape), ("key_padding_mask", (len(q), 1, 1, -1))):
        if (part := given.get(name)) is not None:
            part = torch.where(part, -torch.inf, 0) if part.dtype == torch.bool else part
            mask = mask + (part if name == "attn_mask" and part.ndim == 2 else part.reshape(shape))
    mixed = F.scaled_dot_product_attention(q, k, v, mask).permute(2, 0, 1, 3).flatten(2)
    return F.linear(mixed, given["out_weight"], given["out_bias"]), None
