import crosswarp as cw
import pytest
import torch


def numbers(*shape):
    return torch.arange(torch.Size(shape).numel(), dtype=torch.float32).reshape(shape)


def test_transposed_view_needs_strided(cases, device):
    view = numbers(2, 3).T
    assert cases.copy(view).tolist() == [[0, 3], [1, 4], [2, 5]]
    with pytest.raises(cw.ContractError, match=r"x has strides \[1, 3\], but must be contiguous: \[2, 1\]"):
        cases.copy_contiguous(view)


def test_size_one_axis_is_passed_its_contiguous_stride(cases, device):
    view = numbers(4).as_strided((1, 4), (1, 1))
    assert cases.copy_contiguous(view).tolist() == [[0, 1, 2, 3]]
    assert cases.row_stride(view).item() == 4


def test_broadcast_view_may_be_read_but_not_written(cases, device):
    sevens = torch.tensor([[7.0]]).expand(1, 4)
    assert cases.copy(sevens).tolist() == [[7, 7, 7, 7]]
    with pytest.raises(cw.ContractError, match="y overlaps itself"):
        cases.copy(numbers(1, 4), y=sevens)


def test_misaligned_view_is_refused_and_the_next_launch_works(cases, device):
    x = numbers(8)
    with pytest.raises(cw.ContractError, match=r"x is at address 0x\w+, but must be aligned to 16 bytes"):
        cases.aligned(x[1:5])
    assert cases.aligned(x[4:]).tolist() == [5, 6, 7, 8]


def test_rows_allows_padding_that_keeps_rows_aligned(cases, device):
    assert cases.copy_rows(numbers(2, 4)[:, :3]).tolist() == [[0, 1, 2], [4, 5, 6]]
    with pytest.raises(cw.ContractError, match="axis 0 steps 20 bytes, but every row must be aligned to 16"):
        cases.copy_rows(numbers(2, 5)[:, :4])
    with pytest.raises(cw.ContractError, match=r"strides \[8, 2\], but its last must be 1"):
        cases.copy_rows(numbers(2, 8)[:, ::2])


def test_empty_tensor_succeeds_but_its_dtype_is_checked(cases, device):
    assert cases.add(torch.empty(0)).shape == (0,)
    with pytest.raises(cw.ContractError, match="x has dtype f64, but must be f32"):
        cases.add(torch.empty(0, dtype=torch.float64))


def test_rank_and_computed_sizes_are_checked(cases, device):
    with pytest.raises(cw.ContractError, match=r"x has shape \[2, 2\], of rank 2, but must have rank 1: \[n\]"):
        cases.add(numbers(2, 2))
    with pytest.raises(cw.ContractError, match=r"x has shape \[5\], but 2 \* n = 4, where n = 2"):
        cases.split(2, numbers(5))


@pytest.mark.parametrize("shape", [(5,), (2, 3, 5), (0, 5)])
def test_batch_axes_take_any_rank(cases, device, shape):
    assert torch.equal(cases.add_batch(numbers(*shape)), numbers(*shape) + 1)


def test_batch_axes_must_agree(cases, device):
    with pytest.raises(cw.ContractError, match=r"y has shape \[3, 2, 5\], but \.\.\. = \[2, 3\] \(from x\)"):
        cases.add_batch(numbers(2, 3, 5), y=numbers(3, 2, 5))


def test_optional_tensor_may_be_absent(cases, device):
    x = numbers(3)
    assert cases.add_optional(x).tolist() == cases.add_optional(x, None).tolist() == [0, 1, 2]
    assert cases.add_optional(x, x).tolist() == [0, 2, 4]


def test_shifted_views_of_one_buffer_are_refused_naming_both(cases, device):
    x = numbers(4)
    with pytest.raises(cw.ContractError, match="y overlaps x"):
        cases.add(x[0:3], y=x[1:4])
    assert x.tolist() == [0, 1, 2, 3]
    cases.add(x[0:2], y=x[2:4])
    assert x.tolist() == [0, 1, 1, 2]


def test_interleaved_views_of_one_buffer_run(cases, device):
    x = numbers(2, 4)
    cases.copy(x[:, :2], y=x[:, 2:])
    assert x.tolist() == [[0, 1, 0, 1], [4, 5, 4, 5]]
    cases.copy(x[:, ::2], y=x[:, 1::2])
    assert x.tolist() == [[0, 0, 0, 0], [4, 4, 4, 4]]


def test_inplace_allows_only_the_very_same_view(cases, device):
    x = numbers(4)
    assert cases.add_inplace(x, y=x).tolist() == [1, 2, 3, 4]
    with pytest.raises(cw.ContractError, match="y overlaps x"):
        cases.add_inplace(x[:3], y=x[1:])
    with pytest.raises(cw.ContractError, match="y overlaps x"):
        cases.add(x, y=x)


def test_atomic_tensors_may_share_memory(cases, device):
    total = torch.zeros((), dtype=torch.int32)
    cases.count(total, total)
    assert total.item() == 2 * 3 * 32
