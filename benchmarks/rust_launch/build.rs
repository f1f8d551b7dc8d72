fn main() {
    crosswarp::build::kernels("bench", "../kernels");
}
