use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use crosswarp::{Arg, Device, ErrorKind, Graph, InPlace, Package, Result, Stream, TensorView, TensorViewMut};

use super::{device, forms, tensor, zeros};

struct Counting;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

// SAFETY: it is the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller's.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_launch_allocates_nothing() -> Result<()> {
    let (module, stream) = (forms::load()?, Stream::new(device())?);
    let (mut y, mut tied) = (tensor(&[1i64]), tensor(&[1i64]).into_stream(&stream)?);
    let call = module.affine(InPlace, None, None, &mut y).prepare(&stream)?;
    let before = ALLOCATIONS.get();
    module.affine(InPlace, None, None, &mut y).run()?;
    module.affine(&y, None, 3, &mut tied).enqueue(&stream)?;
    call.enqueue()?;
    assert_eq!(ALLOCATIONS.get(), before);
    assert_eq!((y.to_vec()?, tied.to_vec()?), (vec![4], vec![6]));
    Ok(())
}

#[test]
fn launchers_take_defaults_options_and_each_dtype() -> Result<()> {
    let module = forms::load()?;
    let (x, mut y) = (tensor(&[1.5f32, 2.0]), zeros(2));
    module.affine(&x, Some(&x), 10.0, &mut y).run()?;
    assert_eq!(y.to_vec()?, [16.5, 22.0]);
    module.affine(&x, InPlace, 1.0, &mut y).run()?;
    assert_eq!(y.to_vec()?, [18.0, 24.0]);
    let mut exact = tensor(&[-1i64]);
    module.affine(InPlace, None, i64::MAX, &mut exact).run()?;
    assert_eq!(exact.to_vec()?, [-i64::MAX]);
    Ok(())
}

#[test]
fn any_byte_that_a_kernel_stores_becomes_a_valid_bool() -> Result<()> {
    let mut flags = zeros(3);
    forms::load()?.match_(&tensor(&[0, 2, 255]), &mut flags).run()?;
    assert_eq!(flags.to_vec()?.into_iter().map(u8::from).collect::<Vec<_>>(), [0, 1, 1]);
    Ok(())
}

#[test]
fn a_refusal_names_the_kernel_and_the_argument_and_changes_nothing() -> Result<()> {
    let mut y = tensor(&[7.0f32; 3]);
    let error = forms::load()?.affine(&tensor(&[1.0]), None, None, &mut y).run().unwrap_err();
    assert_eq!(
        (error.kind(), error.kernel(), error.argument()),
        (ErrorKind::Contract, Some("forms.affine"), Some("y"))
    );
    assert!(Box::<dyn std::error::Error + Send + Sync>::from(error).to_string().contains("y has shape [3], but n = 1"));
    assert_eq!(y.to_vec()?, [7.0; 3]);
    Ok(())
}

#[test]
fn a_kernel_without_launchers_cannot_write_through_a_shared_reference() -> Result<()> {
    let package = Package::from_bytes(forms::PACKAGE)?;
    assert_eq!((package.name(), package.version()), ("forms", "1.0.0"));
    assert_eq!(package.kernel_names().collect::<Vec<_>>(), ["affine", "match", "slow"]);
    assert_eq!(package.kernel("fast").unwrap_err().kind(), ErrorKind::NotFound);
    let (slow, x, mut y) = (package.kernel("slow")?, tensor(&[1i64]), zeros::<i64>(1));
    assert_eq!(slow.with([Arg::scalar(0), Arg::input(&x), Arg::input(&y)]).run().unwrap_err().argument(), Some("y"));
    slow.with([Arg::scalar(0), Arg::input(&x), Arg::output(&mut y)]).run()?;
    assert_eq!(y.to_vec()?, [2]);

    package.register()?;
    assert_eq!(Package::resolve("forms@^1")?.digest(), package.digest());
    assert_eq!(Package::open("no\0file").unwrap_err().kind(), ErrorKind::Usage);
    assert_eq!(Package::from_bytes(&forms::PACKAGE[1..]).unwrap_err().kind(), ErrorKind::Package);
    Ok(())
}

#[test]
fn launchers_refuse_a_kernel_whose_parameters_have_moved() -> Result<()> {
    let error =
        crosswarp::__private::kernels(&Package::from_bytes(forms::PACKAGE)?, &[("slow", &["cycles", "y", "x"])]);
    assert!(error.unwrap_err().to_string().starts_with("forms.slow: parameter 1 is x, but the launchers pass y"));
    Ok(())
}

#[test]
fn a_graph_replays_on_new_inputs_and_keeps_its_memory() -> Result<()> {
    let (module, stream) = (forms::load()?, Stream::new(device())?);
    let (mut x, mut between, mut y) = (zeros(1), zeros(1), zeros(1));
    let calls =
        [module.slow(0, &x, &mut between).prepare(&stream)?, module.slow(0, &between, &mut y).prepare(&stream)?];
    let graph = Graph::new(&calls)?;
    drop((calls, between, module));
    for value in [10, 20] {
        x.copy_from_slice(&[value])?;
        graph.enqueue(&stream)?;
        assert_eq!(y.to_vec()?, [value + 2]);
    }
    assert_eq!(graph.run(&Stream::new(Device::Cpu)?).is_ok(), device() == Device::Cpu);
    Ok(())
}

#[test]
fn borrowed_slices_run_on_the_cpu_and_cannot_be_kept() -> Result<()> {
    let (module, stream) = (forms::load()?, Stream::new(Device::Cpu)?);
    let mut host = [0i64];
    let (x, mut y) = (TensorView::from_slice(&[4])?, TensorViewMut::from_slice(&mut host)?);
    let error = module.slow(0, &x.reshape(&[1])?, &mut y).prepare(&stream).err().unwrap();
    assert_eq!((error.kind(), error.argument()), (ErrorKind::Usage, Some("x")));
    module.slow(0, &x, &mut y).checked().enqueue(&stream)?;
    drop(y);
    assert_eq!(host, [5]);
    assert_eq!(module.slow(0, &zeros(1), &mut zeros(1)).enqueue(&stream).is_ok(), device() == Device::Cpu);
    Ok(())
}
