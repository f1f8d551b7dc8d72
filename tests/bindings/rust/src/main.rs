//! The crate's host side, on a GPU if there is one and otherwise on the CPU device.

fn main() {}

#[cfg(test)]
mod tests {
    mod asynchronous;
    mod executor;
    mod generics;
    mod launches;
    mod modules;
    mod slices;
    mod tensors;

    use crosswarp::{Device, Element, Tensor};

    crosswarp::include_kernels!(forms);

    fn device() -> Device {
        Device::best().unwrap()
    }

    fn tensor<T: Element>(elements: &[T]) -> Tensor<T> {
        Tensor::from_slice(device(), elements).unwrap()
    }

    fn zeros<T: Element>(len: usize) -> Tensor<T> {
        Tensor::zeros(device(), &[len]).unwrap()
    }
}
