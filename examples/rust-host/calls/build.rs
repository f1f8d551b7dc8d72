fn main() {
    crosswarp::build::kernels("trio", "trio");
    crosswarp::build::kernels("means", "means");
}
