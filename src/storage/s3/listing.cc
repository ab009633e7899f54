#include "varlake/storage/s3/listing.h"

#include <algorithm>

#include "varlake/storage/s3/replies.h"
#include "varlake/util/parallel.h"
#include "varlake/util/stopping.h"

namespace varlake::s3 {
namespace {

/// False if the page is not a listing of that prefix. It must not then pass for an empty one.
bool AddPage(std::string_view page, const std::string& prefix, std::vector<FileEntry>& entries) {
  const bool is_encoded = XmlText(page, "EncodingType") == "url";
  const auto add = [&](const std::string& spelt, bool is_folder, std::optional<int64_t> size) {
    const std::string key = is_encoded ? DecodeKey(spelt) : spelt;
    if (!key.starts_with(prefix) || !size) return false;
    std::string name = key.substr(prefix.size());
    // The folder between the slashes of "a//b" keeps one as its name.
    if (is_folder && name.size() > 1) name.pop_back();
    entries.push_back({std::move(name), is_folder, *size});
    return true;
  };
  const auto add_object = [&](std::string_view object) {
    return add(XmlText(object, "Key"), false, ParseCount(XmlText(object, "Size")));
  };
  const auto add_folder = [&](std::string_view folder) {
    return add(XmlText(folder, "Prefix"), true, 0);
  };
  return page.find("</ListBucketResult>") != std::string_view::npos &&
         std::ranges::all_of(XmlElements(page, "Contents"), add_object) &&
         std::ranges::all_of(XmlElements(page, "CommonPrefixes"), add_folder);
}

}  // namespace

Result<std::vector<FileEntry>> ListObjects(const Bucket& bucket, const std::string& prefix,
                                           Reach reach) {
  Request request{.query = {{"list-type", "2"}, {"encoding-type", "url"}, {"prefix", prefix}}};
  if (reach != Reach::kAll) request.query["delimiter"] = "/";
  if (reach == Reach::kAnyOne) request.query["max-keys"] = "1";
  std::vector<FileEntry> entries;
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const Response page, bucket.Demand(request));
    const bool is_last = XmlText(page.body, "IsTruncated") != "true";
    const std::string token = XmlText(page.body, "NextContinuationToken");
    const bool advances = std::exchange(request.query["continuation-token"], token) != token;
    if (!AddPage(page.body, prefix, entries) || (!is_last && (!advances || token.empty()))) {
      return Status::IOError("cannot list ", bucket.UrlOf(prefix), ": the reply is not S3's");
    }
    if (is_last || (reach == Reach::kAnyOne && !entries.empty())) return entries;
  }
}

Status RemoveObjects(const Bucket& bucket, const std::string& prefix, const Permit& permit) {
  constexpr int kAtOnce = 16;
  ARROW_ASSIGN_OR_RAISE(const auto objects, ListObjects(bucket, prefix, Reach::kAll));
  // A write that was stopped still clears up after itself.
  const StopScope unstoppable({});
  return ParallelFor(std::ssize(objects), kAtOnce, [&](int64_t i, int /*worker*/) {
    return RemoveObject(bucket, prefix + objects[i].name, permit);
  });
}

Status RemoveObject(const Bucket& bucket, const std::string& key, const Permit& permit) {
  const Request request{.method = "DELETE", .key = key, .permit = permit};
  ARROW_ASSIGN_OR_RAISE(const Response response, bucket.Send(request));
  return response.ok() || response.is_absent() ? Status::OK() : bucket.Refusal(request, response);
}

}  // namespace varlake::s3
