import numpy as np
import pytest
import torch

import complexmetrics as cm

from ..test_iou import scattered, table

A, B = scattered(3, 1), scattered(4, 2)


@pytest.mark.filterwarnings("ignore:`torch.jit.script` is deprecated")  # forward mode calls it
def test_gradients_match_finite_differences():
    boxes = [torch.tensor(x, requires_grad=True) for x in (A, B)]
    assert torch.autograd.gradcheck(cm.bbox_iou, boxes, check_forward_ad=True, fast_mode=True)


def test_empty_and_inverted_boxes_have_finite_gradients():
    boxes = torch.tensor([[0.0, 0, 0, 0], [1, 1, 1, 3], [3, 3, 1, 1], [3, 1, 1, 3], [0, 0, 4, 4]])
    assert torch.func.grad(lambda x: cm.bbox_iou(x, x).sum())(boxes).isfinite().all()
    cm.bbox_iou(boxes.requires_grad_(), boxes).sum().backward()
    assert boxes.grad.isfinite().all()


def test_vmap_over_either_side():
    a, b = torch.tensor(A), torch.tensor(B)
    np.testing.assert_allclose(torch.vmap(cm.bbox_iou, (0, None))(a[:, None], b)[:, 0], table(A, B))
    np.testing.assert_allclose(torch.vmap(cm.bbox_iou, (None, 0))(a, b[:, None])[..., 0].T, table(A, B))


def test_compiles_as_one_graph():
    a, b = torch.tensor(A, requires_grad=True), torch.tensor(B)
    compiled = torch.compile(lambda a, b: cm.bbox_iou(a, b), fullgraph=True, backend="aot_eager")(a, b)
    np.testing.assert_allclose(compiled.detach(), table(A, B))
    gradients = [torch.autograd.grad(x.sum(), a) for x in (compiled, cm.bbox_iou(a, b))]
    torch.testing.assert_close(*gradients)


def test_voc_takes_bfloat16_and_keeps_no_graph():
    boxes = torch.tensor([[[0, 0, 9, 9], [20, 20, 29, 29]]], dtype=torch.bfloat16, requires_grad=True)
    scores = torch.tensor([[0.1, 0.9]], dtype=torch.bfloat16, requires_grad=True)
    result = cm.eval_detection_voc(boxes, [[0, 0]], scores, boxes[:, :1], [[0]])
    assert result["map"] == 0.5
    assert not result["ap"].requires_grad


def test_voc_is_refused_under_vmap():
    boxes = [[[0, 0, 9, 9]]]
    with pytest.raises(TypeError, match="eager only"):
        torch.vmap(lambda x: cm.eval_detection_voc(boxes, [[0]], [x], boxes, [[0]]))(torch.ones(2, 1))
