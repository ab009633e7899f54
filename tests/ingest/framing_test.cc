#include <algorithm>

#include "ingest/reading.h"

namespace varlake::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// In the tables ' stands for ", and ^ for RFC 7464's separator.
std::string Json(std::string text) {
  std::ranges::replace(text, '\'', '"');
  std::ranges::replace(text, '^', '\x1E');
  return text;
}

struct Form {
  std::string text;
  std::string documents;
  std::string records;
};

std::vector<Form> Forms() {
  return {
      {"", ""},
      {"\xEF\xBB\xBF \r\n", ""},
      {"[]", ""},
      {"{'a':1}\n{'a':2}", "1:{'a':1} 2:{'a':2} "},
      {"[1]\n[{'a':2}]\n'x'\nnull\n", "1:[1] 2:[{'a':2}] 3:'x' 4:null "},
      {"[{'a':'}],\\''},{'a':'\\\\'}]\n", "1:{'a':'}],\\''} 1:{'a':'\\\\'} "},
      {"\xEF\xBB\xBF[\r\n\t{\r\n\t\t'a': [1]\r\n\t},\r\n\t[2], 3 , 'x,]', true\r\n]",
       "2:{'a':[1]} 5:[2] 5:3 5:'x,]' 5:true "},
      {"[{\n  'a': 1\n}, {\n  'a': 2\n}]\n[\n  {'a': 3}\n]\n", "1:{'a':1} 3:{'a':2} 7:{'a':3} "},
      {"[{'a':1}][{'a':2}]", "1:{'a':1} 1:{'a':2} "},
      {"[\n{'a':1},\n{'a':2}\n]\n", "2:{'a':1} 3:{'a':2} "},
      {"{'a':1},\n{'a':2},\n3,\n", "1:{'a':1} 2:{'a':2} 3:3 "},
      {"{'a':1}{'a':2} {'a':3},{'a':4}", "1:{'a':1} 1:{'a':2} 1:{'a':3} 1:{'a':4} "},
      {"{}\n{\n  'a': [\n    {}\n  ]\n}\n{}\n", "1:{} 2:{'a':[{}]} 7:{} "},
      {"{\n'a': [\n{},\n{}\n]\n}\n{\n'b':\n{}\n}", "1:{'a':[{},{}]} 7:{'b':{}} "},
      {"{ 'a': {}\n, 'b': 2\n}\n", "1:{'a':{},'b':2} "},
      {"^[1]\n^{\n'a':2}\n^3\n", "1:[1] 2:{'a':2} 4:3 "},
      {"^[{'a':1}]\n", "1:[{'a':1}] "},
      {"{'a':1}\n\xEF\xBB\xBF{'a':2}\xEF\xBB\xBF{'a':3}", "1:{'a':1} 2:{'a':2} 2:{'a':3} "},
      {"[{'a':1}]\n[{'a':2},3]\n", "1:{'a':1} 2:{'a':2} 2:3 ", "$"},
      {"{'n':{'R':[0]},'R':[{'a':1},2],'z':[']']}\n{'R':[]}\n{'R':null}{'R':{'a':3}}",
       "1:{'a':1} 1:2 3:{'a':3} ", "R"},
      {"[\n {\n  'x': [0, {\n   '\\u00e9' : [\n 1,\n 2 ]\n }, 0],\n 'y': 1 }\n]", "5:1 6:2 ",
       "x[1].é"},
      {"{'R':[1],'R':[2]}\n{'R':{},'x':0,'R':null}", "1:2 ", "R"},
      {"{'a':{'R':[1]},'a':{'R':[2],'R':[3]}\n, 'z':NaN}", "1:3 ", "a.R"},
      {"[{'a':1},'b',{'a':2},'c' ]", "1:{'a':1} 1:'b' 1:{'a':2} 1:'c' "},
      {"{\n'a':1\n} {\n'a':2\n}\n'b'\n", "1:{'a':1} 3:{'a':2} 6:'b' "},
      {"[{'page':1},[{'a':1}]]", "1:{'a':1} ", "$[1]"},
  };
}

TEST(Framing, GivesTheSameDocumentsWhereverChunksAreCut) {
  for (const Form& form : Forms()) {
    for (const size_t chunk_bytes : {1, 2, 3, 5, 7, 11, 17, 1000}) {
      EXPECT_EQ(Read({Json(form.text)}, {.records = form.records, .chunk_bytes = chunk_bytes}),
                Json(form.documents))
          << form.text << " in chunks of " << chunk_bytes;
    }
  }
}

std::string InUtf16(std::string_view text) {
  std::string wide = "\xFF\xFE";
  for (const char c : text) wide += {c, '\0'};
  return wide;
}

TEST(Framing, GoesOnFromAnyCursorInANewReader) {
  const TempDir folder;
  for (const Form& form : Forms()) {
    const std::string text = Json(form.text);
    std::vector<std::string> contents = {text, Compress(arrow::Compression::ZSTD, text)};
    if (text.find('\xEF') == std::string::npos) contents.push_back(InUtf16(text));
    for (const std::string& content : contents) {
      Input input{.name = folder / "in"};
      WriteWholeFile(input.name, content);
      std::string taken;
      for (int calls = 0; !input.start.finished && calls < 9; ++calls) {
        const auto reader = Unwrap(DocumentReader::Open({input}, {.records = form.records}));
        const std::string one = ReadSome(*reader, {.documents = 1});
        EXPECT_LE(std::ranges::count(one, ' '), 1) << one;
        taken += one;
        input.start = reader->cursors()[0];
      }
      EXPECT_EQ(taken, Json(form.documents)) << form.text;
      EXPECT_TRUE(input.start.finished) << form.text;
    }
  }
}

struct Damage {
  Form form;
  std::string error;
  /// As JSON strings.
  std::vector<std::string> rejected;
};

std::vector<Damage> Damages() {
  return {
      {{"{'a':\n{'a':2}\n{'a':3}\n", "2:{'a':2} 3:{'a':3} "}, "line 1: invalid JSON", {"{'a':"}},
      {{"{}\n{'a':'x\n{'b':[1,\n{}\n", "1:{} 4:{} "},
       "line 2: invalid JSON",
       {"{'a':'x", "{'b':[1,"}},
      {{"[INFO] up\n{}\n7 days\r\n1,2\n{} and\n", "2:{} "},
       "line 1: ",
       {"[INFO] up", "7 days", "1,2", "{} and"}},
      {{"{'a':1}}\n{'a':[}\n]\n{}", "4:{} "}, "line 1: ", {"{'a':1}}", "{'a':[}\n]"}},
      {{"{\n 'a': 'x\ny',\n 'b': [\n  {}\n ]\n}\n{\n}", "8:{} "},
       "line 1: ",
       {"{\n 'a': 'x\ny',\n 'b': [\n  {}\n ]\n}"}},
      {{"[\n {\n  'a': tru\n },\n {}\n]", "5:{} "},
       "found 'tru', on line 3",
       {"{\n  'a': tru\n }"}},
      {{"[{},{'a':?},{}]", "1:{} 1:{} "}, "line 1 (document at byte 5): ", {"{'a':?}"}},
      {{"[\n{'a':1,\n{},\n{}\n]", "3:{} 4:{} "}, "line 2: ", {"{'a':1,"}},
      {{"[\n{},\n{'a':1,\n]\n", "2:{} "}, "line 3: ", {"{'a':1,\n]"}},
      {{"[{},{'a", "1:{} "}, "line 1 (document at byte 5): ", {"{'a"}},
      {{"[\n{},\n{}\n", "2:{} 3:{} "}, "line 3: the array or object around", {""}},
      {{"^{'a':\n^{}\n^1\n", "2:{} 3:1 "}, "line 1: ", {"{'a':"}},
      {{"{'R':[1,\n{'r':[2]}\n{'R':[3]}\n{'R':4}", "3:3 ", "R"},
       "line 1: invalid JSON",
       {"{'R':[1,", "{'r':[2]}", "{'R':4}"}},
      // What stands before damage may be only a part of a document.
      {{"{}\n{'id':9},{'id':8}]}\n{}", "1:{} 3:{} "}, "line 2: ", {"{'id':9},{'id':8}]}"}},
      {{"{'id':9} {'id':8} x\n{'id':7}{'id\n{}", "3:{} "},
       "line 1: ",
       {"{'id':9} {'id':8} x", "{'id':7}{'id"}},
      {{"{'id':9},{'id", ""}, "line 1: ", {"{'id':9},{'id"}},
      {{"{'id':9}{'id", "1:{'id':9} "}, "line 1 (document at byte 9): ", {"{'id"}},
      {{"{\n 'a': {}\n },\n 'b': [\n  {}\n ]\n}\n{\n}\n", "8:{} "},
       "line 1: ",
       {"{\n 'a': {}\n },\n 'b': [\n  {}\n ]\n}"}},
      {{"{\n 'a': {}}, 'b': 2\n}\n}\n{}", "5:{} "}, "line 1: ", {"{\n 'a': {}}, 'b': 2\n}\n}"}},
      {{"[{'a':{}},'b':2},{}]", "1:{} "}, "line 1 (document at byte 2): ", {"{'a':{}},'b':2}"}},
      {{"[\n {\n  'a': 1\n }\n },\n {}\n]", "6:{} "}, "line 2: ", {"{\n  'a': 1\n }\n }"}},
      {{" 'a': [\n  {'id':9}\n ]\n}\n{}", "5:{} "}, "line 1: ", {"'a': [\n  {'id':9}\n ]\n}"}},
      {{"{}\n}\n'a':\n{}\n{}", "1:{} 4:{} 5:{} "}, "line 2: ", {"}", "'a':"}},
      {{"{'n':tru,'R':[1]}\n{'R':[2],'n':1 2}\n{'R':[3]}\n{'R':[4] 'n':1}\n{'R':[5],}", "3:3 ",
        "R"},
       "line 1: invalid JSON",
       {"{'n':tru,'R':[1]}", "{'R':[2],'n':1 2}", "{'R':[4] 'n':1}", "{'R':[5],}"}},
      {{"{xRx:[1]}\n{'R':nullx}\n{'R':[2]} x\n{'R':[3],'R':4}", "", "R"},
       "line 1: invalid JSON",
       {"{xRx:[1]}", "{'R':nullx}", "{'R':[2]} x", "{'R':[3],'R':4}"}},
      {{"{'r':[]}", "", "R"}, "no array or object of records at $.R", {"{'r':[]}"}},
  };
}

TEST(Framing, FailsAtDamageOrSavesItWhole) {
  for (const auto& [form, error, rejected] : Damages()) {
    for (const size_t chunk_bytes : {1, 3, 7, 1000}) {
      SCOPED_TRACE(form.text + " in chunks of " + std::to_string(chunk_bytes));
      const TempDir folder;
      ReadOptions options{.records = form.records, .chunk_bytes = chunk_bytes};
      EXPECT_THAT(Read({Json(form.text)}, options), HasSubstr(error));
      options.rejects = folder / "rejects";
      EXPECT_EQ(Read({Json(form.text)}, options), Json(form.documents));

      std::string saved = ReadWholeFile(options.rejects);
      ASSERT_EQ(std::ranges::count(saved, '\n'), std::ssize(rejected)) << saved;
      for (const std::string& text : rejected) {
        ByteBuffer ending;
        WriteJsonString(ending, Json(text));
        EXPECT_THAT(saved.substr(0, saved.find('\n')),
                    ::testing::EndsWith(std::string(ending.view()) + "}"));
        saved.erase(0, saved.find('\n') + 1);
      }
    }
  }
}

TEST(Framing, CountsRecordsThatLaterOnesOverwrite) {
  const std::string text = Json("{'R':[1],'R':[]}");
  std::vector<std::string> warnings;
  EXPECT_EQ(Read({text}, {.records = "R"}, &warnings), "");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("same key: 1")));
  EXPECT_THAT(Read({text}, {.records = "R", .strict = true}), HasSubstr("a duplicate key"));
}

TEST(Framing, TakesTheFirstLinesOfADumpWithAWarning) {
  std::vector<std::string> warnings;
  EXPECT_EQ(Read({"[\n{},\n{},\n"}, {}, &warnings), "2:{} 3:{} ");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("in0: the array is not closed")));
  EXPECT_THAT(Read({"[\n{},\n{},\n"}, {.strict = true}), HasSubstr("the array is not closed"));
}

TEST(Framing, LetsOnlyItsLineSufferFromABadUnitOfUtf16) {
  const TempDir folder;
  const std::string lone_surrogate("\x00\xD8", 2);
  const std::string text = InUtf16("1\n\"") + lone_surrogate + InUtf16("\"\n3\n").substr(2);
  EXPECT_EQ(Read({text}, {.rejects = folder / "rejects"}), "1:1 3:3 ");
}

}  // namespace
}  // namespace varlake::test
