// What needs no server. tests/e2e/test_s3.py has the rest.

#include "support/assertions.h"
#include "support/files.h"
#include "varlake/storage/s3/replies.h"
#include "varlake/storage/s3/settings.h"
#include "varlake/storage/s3/sha256.h"
#include "varlake/storage/s3/signature.h"

namespace varlake::s3 {
namespace {

using test::Unwrap;

TEST(Sha256, AgreesWithPythonsHashlibAroundEachBlockBoundary) {
  std::string chained;
  for (size_t size = 0; size < 200; ++size) {
    const std::string text(size, static_cast<char>(size + 100));
    const std::string signature = HmacSha256(text, chained);
    chained = Sha256(chained.append(Sha256(text)).append(signature));
  }
  EXPECT_EQ(chained,
            test::FromHex("b17817a0db7e85fe8ebcea5860588c7a83dd508cd006c3fe3aa5d276edf5141f"));
}

// The example of a ranged GET in Amazon's description of the signature.
TEST(Signature, IsAmazons) {
  HttpRequest request{
      .method = "GET",
      .headers = {{"host", "examplebucket.s3.amazonaws.com"}, {"range", "bytes=0-9"}}};
  const Signer signer{{"key", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"},
                      "us-east-1",
                      std::chrono::sys_days(std::chrono::year(2013) / 5 / 24)};
  signer.Sign("/test.txt", "", request);
  EXPECT_THAT(
      request.headers["authorization"],
      ::testing::EndsWith("f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41"));
}

TEST(Replies, AreDecodedAndMayBeCutShort) {
  EXPECT_EQ(XmlText("<K>a&amp;&#34;&#x27;&lt;&no;&#999;&</K><K>b</K>", "K"), "a&\"'<&no;&#999;&");
  EXPECT_THAT(XmlElements("<K></K><Key>x</Key><K>b</K><K>c</", "K"),
              ::testing::ElementsAre("", "b"));
  EXPECT_EQ(DecodeKey("a+b%2B%C3%A9%zz%4"), "a b+é%zz%4");
  for (const char* text : {"", "-1", "1x", "99999999999999999999"}) EXPECT_FALSE(ParseCount(text));
}

TEST(Settings, TakeTheNamesOfOtherLibrariesAndNeverShowAValue) {
  const Settings settings = Unwrap(Settings::From(
      {{"AWS_ACCESS_KEY_ID", "k"}, {"secret", "s"}, {"aws_endpoint", "http://127.0.0.1:1/"}}));
  EXPECT_EQ(settings.credentials, (Credentials{"k", "s", ""}));
  EXPECT_EQ(settings.endpoint, "http://127.0.0.1:1");
  for (const StorageOptions& options :
       std::vector<StorageOptions>{{{"secret", "hidden"}},
                                   {{"key", "k"}, {"secret", "hidden\n"}},
                                   {{"endpoint", "http://k:hidden@127.0.0.1"}},
                                   {{"endpoint", "hidden"}},
                                   {{"region", "hidden/"}},
                                   {{"timeout", "hidden"}},
                                   {{"anon", "hidden"}},
                                   {{"password", "hidden"}}}) {
    const Status status = Settings::From(options).status();
    EXPECT_TRUE(IsUsageError(status)) << options.begin()->first;
    EXPECT_THAT(status.message(), ::testing::Not(::testing::HasSubstr("hidden")));
  }
}

}  // namespace
}  // namespace varlake::s3
