use crosswarp::{ConstantMemory, DisjointSlice, constant, kernel, launch_contract};

#[constant]
static SCALE: ConstantMemory<f32> = ConstantMemory::UNINIT;
#[constant]
static TABLE: ConstantMemory<[f32; 4]> = ConstantMemory::UNINIT;

fn entry(index: usize) -> f32 {
    TABLE.get_ref()[index % 4]
}

#[kernel]
fn scaled_table(mut y: DisjointSlice<f32>) {
    if let Some((element, index)) = y.get_mut_indexed() {
        *element = SCALE.get() * entry(index.get());
    }
}

#[kernel]
#[launch_contract(
    signature = "short_table(values: f32[k], y: out f32[n])",
    entry = "short_table(y)",
    globals = { TABLE = "values" },
    block = 32,
    threads = "n"
)]
fn short_table(mut y: DisjointSlice<f32>) {
    if let Some((element, index)) = y.get_mut_indexed() {
        *element = TABLE.get()[index.get() % 4];
    }
}
