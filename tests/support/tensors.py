import crosswarp as cw
import numpy as np


def filled(values, device):
    host = np.array(values, np.float32)
    tensor = cw.Tensor.allocate(host.shape, "f32", device)
    tensor.copy_from_host(host)
    return tensor


def values_of(tensor):
    host = np.empty(tensor.shape, np.float32)
    tensor.copy_to_host(host)
    return host.tolist()
