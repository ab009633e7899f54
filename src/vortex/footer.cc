#include "varlake/vortex/footer.h"

#include <arrow/buffer.h>
#include <arrow/type.h>

#include <algorithm>

#include "varlake/util/bytes.h"
#include "varlake/vortex/dtype_codec.h"
#include "varlake/vortex/format.h"
#include "varlake/vortex/signature.h"

namespace varlake::vortex {
namespace {

/// The end of a file, read further back as its parts turn out to need.
class Tail {
 public:
  explicit Tail(const Source& source) : source_(source) {}

  Result<BufferPtr> Copy(ByteRange range) {
    constexpr int64_t kUsualFooter = 16 << 10;
    if (bytes_ == nullptr || range.offset < start_) {
      // The parts lie side by side, but need not.
      if (bytes_ != nullptr && start_ - range.end() > (1 << 20)) return CopyOf(source_.Read(range));
      start_ = std::max<int64_t>(range.offset - kUsualFooter, 0);
      ARROW_ASSIGN_OR_RAISE(bytes_, source_.Read({start_, source_.size() - start_}));
    }
    return CopyOf(arrow::SliceBuffer(bytes_, range.offset - start_, range.length));
  }

  Result<BufferPtr> Part(const fb::FooterPart* part, std::string_view name) {
    if (part == nullptr) return Status::Invalid("the file has no ", name);
    if (part->encryption() != nullptr) return Status::NotImplemented("the file is encrypted");
    if (part->compression() != nullptr && part->compression()->scheme() != 0) {
      return Status::NotImplemented("the file's ", name, " is compressed");
    }
    ARROW_ASSIGN_OR_RAISE(
        const ByteRange range,
        source_.CheckedRange(part->offset(), part->length(), part->alignment_exponent()));
    return Copy(range);
  }

 private:
  static Result<BufferPtr> CopyOf(const Result<BufferPtr>& bytes) {
    ARROW_RETURN_NOT_OK(bytes.status());
    return AlignedCopy(std::string_view(**bytes));
  }

  const Source& source_;
  BufferPtr bytes_;
  int64_t start_ = 0;
};

Result<BufferPtr> ReadPostscript(const Source& source, Tail& tail) {
  const int64_t end = source.size() - kTrailerBytes;
  if (end < std::ssize(kMagic)) return Status::Invalid("too short for a Vortex file");
  ARROW_ASSIGN_OR_RAISE(const BufferPtr bytes, tail.Copy({end, kTrailerBytes}));
  const std::string_view trailer(*bytes);
  if (!trailer.ends_with(kMagic)) {
    return Status::Invalid("does not end as a Vortex file does; it may be cut short");
  }
  ARROW_ASSIGN_OR_RAISE(const BufferPtr start, source.Read({0, std::ssize(kMagic)}));
  if (!HasSignature(std::string_view(*start))) {
    return Status::Invalid("does not begin as a Vortex file does");
  }
  const auto version = Load<uint16_t>(trailer.data());
  if (version != kFormatVersion) {
    return Status::NotImplemented("version ", version, " of Vortex's file format is not supported");
  }
  const int64_t length = Load<uint16_t>(trailer.data() + sizeof(version));
  if (length > end) return Status::Invalid("the postscript is longer than the file");
  return tail.Copy({end - length, length});
}

std::vector<std::string> Names(const flatbuffers::Vector<flatbuffers::Offset<fb::Id>>* ids) {
  // No real one comes close, and entries may share one long string.
  constexpr size_t kLongest = 256;
  std::vector<std::string> names;
  names.reserve(SizeOf(ids));
  for (int64_t i = 0; i < SizeOf(ids); ++i) {
    names.emplace_back(ids->Get(i)->id()->string_view().substr(0, kLongest));
  }
  return names;
}

Status ReadTables(const arrow::Buffer& bytes, Source& source) {
  ARROW_ASSIGN_OR_RAISE(const auto* footer,
                        VerifiedRoot<fb::Footer>(std::string_view(bytes), "the footer"));
  source.array_ids = Names(footer->array_ids());
  source.layout_ids = Names(footer->layout_ids());
  for (int64_t i = 0; i < SizeOf(footer->segments()); ++i) {
    // The verifier lets a vector of structs be aligned to 4.
    const auto segment = Load<fb::Segment>(footer->segments()->Data() + i * sizeof(fb::Segment));
    if (segment.compression() != 0) return Status::NotImplemented("a segment is compressed");
    if (segment.encryption() != 0) return Status::NotImplemented("a segment is encrypted");
    ARROW_ASSIGN_OR_RAISE(
        source.segments.emplace_back(),
        source.CheckedRange(segment.offset(), segment.length(), segment.alignment_exponent()));
  }
  return Status::OK();
}

DType AsColumns(const DType& root) {
  DType columns = DType::Of(DType::Kind::kStruct);
  if (root.kind != DType::Kind::kStruct) {
    columns.names = {"value"};
    columns.children = {root};
    return columns;
  }
  columns.names = root.names;
  for (const DType& field : root.children) {
    columns.children.push_back(field.WithNullable(field.nullable || root.nullable));
  }
  return columns;
}

}  // namespace

Result<std::shared_ptr<const Footer>> Footer::Read(std::unique_ptr<Source> source) {
  ARROW_ASSIGN_OR_RAISE(const InputPtr open, source->KeepOpen());
  Tail tail(*source);
  ARROW_ASSIGN_OR_RAISE(const BufferPtr script_bytes, ReadPostscript(*source, tail));
  ARROW_ASSIGN_OR_RAISE(const auto* script, VerifiedRoot<fb::Postscript>(
                                                std::string_view(*script_bytes), "the postscript"));
  ARROW_ASSIGN_OR_RAISE(const BufferPtr type_bytes, tail.Part(script->dtype(), "schema"));
  ARROW_ASSIGN_OR_RAISE(DType root, DTypeFromFlatBuffer(std::string_view(*type_bytes)));
  ARROW_ASSIGN_OR_RAISE(const BufferPtr tables, tail.Part(script->footer(), "footer"));
  ARROW_RETURN_NOT_OK(ReadTables(*tables, *source));

  auto footer = std::make_shared<Footer>();
  footer->columns = AsColumns(root);
  footer->schema = arrow::schema(ArrowType(footer->columns)->fields());
  ARROW_ASSIGN_OR_RAISE(footer->layout_bytes, tail.Part(script->layout(), "layout"));
  ARROW_ASSIGN_OR_RAISE(
      const auto* layout,
      VerifiedRoot<fb::Layout>(std::string_view(*footer->layout_bytes), "the layout"));
  const StoredLayout stored{source.get(), layout, std::make_shared<const DType>(std::move(root))};
  ARROW_ASSIGN_OR_RAISE(footer->layout, stored.Open());
  footer->source = std::move(source);
  return footer;
}

std::vector<size_t> Footer::MembersOf(size_t column) const {
  if (layout->dtype().kind != DType::Kind::kStruct) return {};
  return {column};
}

}  // namespace varlake::vortex
