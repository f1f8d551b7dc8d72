fn main() {
    crosswarp::build::kernels("forms", "forms");
}
