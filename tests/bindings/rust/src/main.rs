//! The crate's host side, on a GPU if there is one and otherwise on the CPU device.

fn main() {}

#[cfg(test)]
mod tests {
    mod asynchronous;
    mod elements;
    mod executor;
    mod generics;
    mod launches;
    mod modules;
    mod slices;
    mod tensors;

    use crosswarp::{Device, DeviceCopy, Tensor};

    crosswarp::include_kernels!(forms);

    fn device() -> Device {
        Device::best().unwrap()
    }

    fn tensor<T: DeviceCopy>(elements: &[T]) -> Tensor<T> {
        Tensor::from_slice(device(), elements).unwrap()
    }

    fn zeros<T: DeviceCopy>(len: usize) -> Tensor<T> {
        Tensor::zeros(device(), &[len]).unwrap()
    }
}
