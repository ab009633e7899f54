// Upserts JSON Lines by their field `id`, then prints each row's `user.name`, through the C ABI.

// Only for the three structs of Arrow's C interface. No Arrow function is called.
#include <arrow/c/abi.h>
#include <inttypes.h>
#include <stdio.h>
#include <varlake/c_api.h>

static int fail(const char* message) {
  fprintf(stderr, "%s\n", message);
  return 1;
}

static void print_strings(const struct ArrowArray* column) {
  const uint8_t* validity = column->buffers[0];
  const int32_t* offsets = column->buffers[1];
  const char* text = column->buffers[2];
  for (int64_t row = column->offset; row < column->offset + column->length; ++row) {
    if (validity != NULL && (validity[row / 8] >> (row % 8) & 1) == 0) {
      puts("(no name)");
    } else {
      printf("%.*s\n", offsets[row + 1] - offsets[row], text + offsets[row]);
    }
  }
}

int main(int argc, char** argv) {
  if (argc != 3) return fail("Usage: upsert_and_scan_c TABLE INPUT") + 1;
  const char* tables[] = {argv[1], NULL};
  const char* inputs[] = {argv[2], NULL};

  VarlakeWriteSummary summary;
  if (varlake_write(tables[0], inputs, (const char*[]){"key", "id", NULL}, &summary) !=
      VARLAKE_OK) {
    return fail(varlake_message());
  }
  printf("%" PRId64 " inserted, %" PRId64 " updated\n", summary.inserted, summary.updated);

  struct ArrowArrayStream rows;
  const char* query[] = {"select", "data:user.name::string", NULL};
  if (varlake_scan(tables, query, &rows) != VARLAKE_OK) return fail(varlake_message());
  struct ArrowArray batch;
  int error;
  while ((error = rows.get_next(&rows, &batch)) == 0 && batch.release != NULL) {
    print_strings(batch.children[0]);
    batch.release(&batch);
  }
  const int status = error != 0 ? fail(rows.get_last_error(&rows)) : 0;
  rows.release(&rows);
  return status;
}
