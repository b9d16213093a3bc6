#include <rekindle/detail/operators/checkpoint.hpp>

#include "operators/chained_cursor.hpp"

namespace rekindle::detail {
namespace {

class CheckpointWriter final : public Operator {
 public:
  CheckpointWriter(PartTarget target, RecordCodec codec) : target_(std::move(target)), codec_(codec) {}

  Block materialize(Scope& scope) const override {
    constexpr int batches_per_block = 64;
    const UntypedCursorPtr input = open_input(scope, 0, codec_.open);
    return write_part(target_, scope.partition, [&] {
      BlockWriter writer;
      for (int index = 0; index < batches_per_block; ++index) {
        const UntypedBatch batch = input->next_untyped();
        if (batch.size == 0) break;
        codec_.write(writer, batch);
      }
      return writer.finish();
    });
  }

 private:
  PartTarget target_;
  RecordCodec codec_;
};

class CheckpointReader final : public Operator {
 public:
  CheckpointReader(SavedParts parts, RecordCodec codec) : parts_(std::move(parts)), codec_(codec) {}

  std::unique_ptr<CursorBase> open(Scope& scope) const override { return open_partition(scope); }
  Block materialize(Scope& scope) const override {
    return store_cursor(scope.task, *open_partition(scope), codec_.write);
  }

 private:
  UntypedCursorPtr open_partition(Scope& scope) const {
    return make_chained_cursor([&task = scope.task, open = codec_.open, read_next = parts_.open(scope.partition)] {
      Block block = read_next();
      return block.empty() ? nullptr : open(task, std::move(block));
    });
  }

  SavedParts parts_;
  RecordCodec codec_;
};

}  // namespace

Code encode_checkpoint_writer(std::uint32_t factory, const PartTarget& target) { return make_code(factory, target); }

Code encode_checkpoint_reader(std::uint32_t factory, const SavedParts& parts) { return make_code(factory, parts); }

std::unique_ptr<Operator> create_checkpoint_writer(std::string_view bytes, RecordCodec codec) {
  return make_as<Operator, CheckpointWriter>(from_bytes<PartTarget>(bytes), codec);
}

std::unique_ptr<Operator> create_checkpoint_reader(std::string_view bytes, RecordCodec codec) {
  return make_as<Operator, CheckpointReader>(from_bytes<SavedParts>(bytes), codec);
}

}  // namespace rekindle::detail
