// Says whether a reference opens, or else why not.
#include <crosswarp/crosswarp.h>
#include <stdio.h>

int main(int argc, char** argv) {
  cw_package* package = NULL;
  cw_error* error = cw_package_resolve(argv[argc - 1], NULL, &package);
  puts(error == NULL ? "opened" : cw_error_message(error));
  return error != NULL;
}
