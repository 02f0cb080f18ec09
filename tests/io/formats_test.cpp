#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "base/value_text.h"
#include "base/workers.h"
#include "io/files/byte_stream.h"
#include "io/formats/byte_index.h"
#include "tests/io/transcript.h"

namespace flowjit::io {
namespace {

using namespace std::string_literals;

// The types, the rows and the notes, or the error.
std::string read(const std::string& text, SourceSpec spec = {}, const SinkSpec& sink = {},
                 bool as_likely = true) {
  if (spec.addresses.empty()) spec.addresses = {"f"};
  try {
    const auto source = open_text(std::move(spec), text);
    Transcript transcript(*source, sink, as_likely);
    std::string out = transcript.types() + "\n" + transcript.rest();
    for (const std::string& note : source->take_notes()) out += "note: " + note + "\n";
    return out;
  } catch (const Error& error) {
    return "error: "s + error.what();
  }
}

std::string repeated(const std::string& text, size_t count) {
  std::string out;
  while (count-- > 0) out += text;
  return out;
}

struct Case {
  std::string text;
  std::string expected;
  SourceSpec spec;
};

void expect_same(const std::vector<Case>& cases) {
  for (const Case& each : cases) EXPECT_EQ(read(each.text, each.spec), each.expected) << each.text;
}

void expect_part(const std::vector<Case>& cases) {
  constexpr size_t kShown = 400;
  for (const Case& each : cases) {
    const std::string out = read(each.text, each.spec);
    EXPECT_NE(out.find(each.expected), std::string::npos)
        << each.expected << "\nin\n"
        << out.substr(out.size() - std::min(out.size(), kShown));
  }
}

TEST(Formats, SavedFilesReadLikeCleanOnes) {
  const std::string clean =
      "time,string,float,bool\nday,shop,amount,paid\n"
      "2024-01-13T00:00:00Z,Köln,1200.5,true\n2024-02-03T14:05:00Z,\"a, b\",-3.0,false\n";
  const std::string rows = "2024-01-13,Köln,1200.5,true\n2024-02-03 14:05,\"a, b\",-3,false\n";
  const std::string header = "day,shop,amount,paid\n";
  const auto with = [&](const char* first_day, const char* second_day,
                        const char* amount = "1200.5", const char* refund = "-3") {
    return fmt::format("day;shop;amount;paid\n{};Köln;{};TRUE\n{};a, b;{};False\n", first_day,
                       amount, second_day, refund);
  };
  const std::string variants[] = {
      header + rows,
      "\xEF\xBB\xBF" + header + rows,
      "day,shop,amount,paid\r\n2024-01-13,Köln,1200.5,true\r\n2024-02-03 14:05,\"a, b\",-3,false",
      "day,shop,amount,paid\r2024-01-13,Köln,1200.5,true\r2024-02-03 14:05,\"a, b\",-3,false\r",
      "\n\n" + header + "\n  \n,,,\n" + rows + ",,,\n\n",
      "Orders\n\n" + header + rows,
      "Orders, all shops,,\nExported:,2024-03-01,,\n,,,\n" + header + rows,
      "day,shop,amount,paid,,\n2024-01-13,Köln,1200.5,true,,\n2024-02-03 14:05,\"a, b\",-3,false\n",
      ("day, shop, amount, paid \n2024-01-13, Köln, 1200.5, true\n"
       "2024-02-03 14:05, \"a, b\", -3, false"),
      ("day\tshop\tamount\tpaid\n2024-01-13\tKöln\t1200.5\ttrue\n"
       "2024-02-03 14:05\ta, b\t -3 \tfalse"),
      "sep=;\n" + with("2024-01-13", "2024-02-03T14:05Z", "1200,5"),
      with("13.01.2024", "03.02.2024 14:05", "1.200,5", "3-"),
      with("13/01/2024", "03/02/2024 14:05:00", "1\u00A0200,5", "\u22123"),
      with("1/13/2024", "2/3/2024 2:05 PM", "1,200.5", "(3)"),
      with("1/13/24", "2/3/24 14:05", "1.2005E3"),
      with("2024/1/13", "2024年2月3日 14:05"),
      with("13-Jan-24", "Sat, 03 Feb 2024 15:05:00 +0100"),
      with("January 13, 2024", "Feb 3 2024 14:05 UTC"),
  };
  for (const std::string& text : variants) {
    const std::string out = read(text);
    EXPECT_EQ(out.substr(0, out.find("note:")), clean) << text;
  }
}

TEST(Formats, InfersTypes) {
  expect_same({
      {"a,b,c,d\n007,9223372036854775808,NA,inf\n1,1,2,NaN\n",
       "string,decimal(0),int,float\na,b,c,d\n007,9223372036854775808,,inf\n1,1,2,NaN\n"},
      {"a,b\n\"\",1\n,2\nNA,3\nx,4\n", "string,int\na,b\n\"\",1\n,2\nNA,3\nx,4\n"},
      {"a\n1\nNULL\n\"\"\n", "int\na\n1\n\"\"\n\"\"\n"},
      {"a,b\n5\" pipe,\"say \"\"hi\"\"\r\nthen\"\n",
       "string,string\na,b\n\"5\"\" pipe\",\"say \"\"hi\"\"\r\nthen\"\n"},
      {"a;b\n1,200;1.5\n2,5;2,5\n", "float,float\na,b\n1.2,1.5\n2.5,2.5\n"},
      {",a\n0,x\n", "int,string\ncolumn1,a\n0,x\n"},
      {"a,b\n", "string,string\na,b\n"},
      {"", "\n"},
      {"A,b\n1.50,1.5\n",
       "decimal(2),duration\nA,b\n1.50,1.5\n",
       {.declared = {{"a", decimal_type(2)}, {"b", kDuration}}}},
      {"1,x\n",
       "int,string\nid,column2\n1,x\n",
       {.options = {.no_header = true}, .declared = {{"id", kInt}}}},
      {"a\nK\xF6ln\n", "string\na\nKöln\n", {.options = {.encoding = "windows-1252"}}},
      {"\xFF\xFE"
       "a\0\n\0"
       "1\0"s,
       "int\na\n1\n",
       {.options = {.encoding = "utf-16"}}},
      {"a\n01/02/2024\n",
       "time\na\n2024-02-01T00:00:00Z\n",
       {.options = {.date_order = DateOrder::DayFirst}}},
      {"a\n\"1,200\"\n", "int\na\n1200\n", {.options = {.decimal_mark = '.'}}},
      {"a\n2024_31_01\n",
       "time\na\n2024-01-31T00:00:00Z\n",
       {.options = {.time_format = "%Y_%d_%m"}}},
  });
}

TEST(Formats, SaysWhatIsWrongAndWhatSettlesIt) {
  const std::string ints = "k,v\n" + repeated("a,1\n", 20'000);
  expect_part({
      {"d\n01/02/2024\n", "\"01/02/2024\" at f:2 does not show whether the day or the month"},
      {"d\n13/02/2024\n02/13/2024\n", "some of its dates have the day first"},
      {"v\n\"1,200\"\n", "give --decimal-mark"},
      {"a;b\n1.200;2,5\n", "\"1.200\" at f:2 may have a decimal mark"},
      {"1,2.5\n3,4.5\n", "give --no-header"},
      {"a\nK\xF6ln\n", "!f:2: \"K\\xf6ln\" is not UTF-8; give the file's --encoding"},
      {"\xFF\xFE"
       "a\0"s,
       "--encoding utf-16"},
      {"a\n\x81\n", "byte 3 is not windows-1252", {.options = {.encoding = "windows-1252"}}},
      {"PK\x03\x04", "save the sheet as CSV"},
      {"a,b\n\"x\ny\",1\n\n2\n3,4\n", "!f:5: it has 1 field, not 2\n3,4\n"},
      {"a,b\n1,2,3\n", "!f:2: it has 3 fields, not 2"},
      {"a,b\n1,2\n\"3,4\n", "!f:3: a quote is opened and never closed"},
      {"a,b\n\"x\"y,2\n", "!f:2: text follows a closing quote"},
      {"a,a\n1,2\n", "a,a_2\n1,2\nnote: f: the header repeats \"a\""},
      {"a,b\nx,1\n x ,2\n", "(--trim drops them)"},
      {ints + "a,2.5\n",
       "!f:20002: \"2.5\" is not an int; to accept it, declare `input data(v: float)`"},
      {ints + "a,007\n", "`input data(k: string, v: string)`", {.declared = {{"k", kString}}}},
      {"v\n1.234\n", "`input data(v: decimal(3))`", {.declared = {{"v", decimal_type(2)}}}},
      {repeated("a,", 10'000) + "a\n", "limit of 10000 columns"},
      {"a\n\"" + std::string(size_t{33} << 20, 'x'),
       "f:2: this row is longer than the limit of 32 MiB"},
      {"{\"a\":1}\n{\"a\":" + repeated("[", 300) + repeated("]", 300) + "}\n", "256 levels"},
      {repeated("{\"a\":1}\n", 20'000) + "{\"a\":1,\"b\":2}\n", "f:20001: the field \"b\" was not"},
  });
}

TEST(Formats, AnAmbiguousColumnMayStayText) {
  EXPECT_TRUE(read("d\n01/02/2024\n", {}, {}, false).starts_with("string\nd\n01/02/2024\nnote: "));
}

TEST(Formats, ReadsJsonLines) {
  expect_same({
      {R"({"id":9007199254740993,"a":{"b":{"c":"x\né"}},"l":[1, {"y":2}],"n":null})"
       "\r\n\n"
       R"({"n":1.5,"\u0069d":1})",
       "int,string,json,float\nid,a.b.c,l,n\n"
       "9007199254740993,\"x\né\",\"[1,{\"\"y\"\":2}]\",\n1,,,1.5\n"},
      {"{\"a\":{\"b\":1}}\n{\"a\":{\"b\":22}}\n{\"a\":null}\n",
       "string,int\na,a.b\n\"{\"\"b\"\":1}\",1\n\"{\"\"b\"\":22}\",22\n\"\",\n",
       {.mentioned = {"a"}}},
      {"{\"a\":123456789012345678901234567890,\"b\":\"NaN\",\"c\":\"\"}\n",
       "decimal(0),float,string\na,b,c\n123456789012345678901234567890,NaN,\"\"\n"},
  });
  expect_part({{repeated("{\"a\":1}\n", 20'000) + "{\"a\":1,\"b\":{\"c\":7}}\n",
                "1,\n1,7\n",
                {.declared = {{"b.c", kInt}}}}});
  for (const char* line :
       {R"({"a":1)", R"({"a":01})", R"({"a":1.})", R"({"a":1}})", R"({"a":1,})",
        R"({"a":1} {"a":2})", R"({"a":tru})", R"({"a":1,"b":[1,]})", R"({"a":})",
        R"({"a":1,"b":{"c" 1}})", R"({"a":1,"b":[1}})", "[1]", "{\"a\":\"\t\"}"}) {
    expect_part({{"{\"a\":5}\n"s + line + "\n{\"a\":6}\n",
                  "a\n5\n!f:2: it is not valid JSON; each line must hold one whole object\n6\n",
                  {}}});
  }
}

TEST(Formats, WritesEachFormat) {
  const std::string text = "名,n,t\n=1+1,NaN,2024-01-01\n\"\x1B[0m\"\"\",-2.5,\n";
  const auto written = [&](const SinkSpec& sink) {
    const std::string out = read(text, {}, sink);
    return out.substr(out.find('\n') + 1);
  };
  EXPECT_EQ(written({.format = Format::JsonLines}),
            R"({"名":"=1+1","n":"NaN","t":"2024-01-01T00:00:00Z"})"
            "\n"
            R"({"名":"\u001b[0m\"","n":-2.5,"t":null})"
            "\n");
  EXPECT_EQ(written({.format = Format::Tsv, .escape_formulas = true}),
            "名\tn\tt\n\"'=1+1\"\tNaN\t2024-01-01T00:00:00Z\n\"\x1B[0m\"\"\"\t-2.5\t\n");
  EXPECT_EQ(written({.format = Format::Table}),
            "名           n  t\n"
            "--------  ----  --------------------\n"
            "=1+1       NaN  2024-01-01T00:00:00Z\n"
            "\\x1b[0m\"  -2.5  null\n");
}

// The quick paths for numbers and times must agree with the general parsers, on any thread.
TEST(Formats, QuickPathsAgreeWithTheGeneralOnes) {
  std::mt19937_64 random(1);
  const Zone zone = *Zone::find("Europe/Berlin");
  const auto digits = [&](size_t most) {
    return std::to_string(random()).substr(0, 1 + random() % most);
  };
  std::string csv = "i,f,t,s\n", json, expected = "int,float,time,string\ni,f,t,s\n";
  for (int row = 0; row < 30'000; ++row) {
    const char* sign = random() % 2 == 0 ? "-" : "";
    const std::string whole = sign + digits(18), real = sign + digits(9) + "." + digits(10);
    const std::string time = fmt::format(  // Through the hour that the clock jumps over.
        "2024-03-31T{:02}:{:02}:{:02}{}{}", row / 6000, row / 100 % 60, random() % 60,
        random() % 2 == 0 ? "." + digits(6) : "", random() % 20 == 0 ? "+05:30" : "");
    const bool plain = random() % 8 != 0;
    const char* field = plain ? "x" : "\"a,\"\"\n\"";
    csv += fmt::format("{},{},{},{}\n", whole, real, time, field);
    json += fmt::format(R"({{"i":{},"f":{},"t":"{}","s":"{}"}})"
                        "\n",
                        whole, real, time, plain ? "x" : R"(a,\"\n)");
    char a[kMaxValueText], b[kMaxValueText];
    expected +=
        fmt::format("{},{},{},{}\n", whole, std::string(a, write_float(a, *parse_float(real))),
                    std::string(b, write_time(b, *parse_iso_time(time, zone), {})), field);
  }
  for (const int threads : {1, 3}) {
    Workers workers(threads);
    for (const std::string* text : {&csv, &json}) {
      EXPECT_TRUE(read(*text, {.zone = zone, .workers = &workers}, {.workers = &workers}) ==
                  expected)
          << threads << " threads: " << text->substr(0, 1);
    }
  }
}

// Gives a few bytes at a time, with a pause after each.
class Trickle final : public ByteStream {
 public:
  Trickle(std::string_view text, size_t step) : rest_(text), step_(step) {}

  std::optional<size_t> read(std::span<char> room) override {
    if (rest_.empty()) return std::nullopt;
    pauses_ = !pauses_;
    const size_t size = pauses_ ? 0 : rest_.copy(room.data(), step_);
    rest_.remove_prefix(size);
    return size;
  }

 private:
  std::string_view rest_;
  size_t step_;
  bool pauses_ = false;
};

TEST(Formats, QuotesAreJudgedAlikeHoweverTheTextIsCut) {
  std::mt19937 random(3);
  const char* const pieces[] = {"x",   "x,y,z\n", ",", ",",  "\"",   "\"\"",
                                ",\"", "\",",     " ", "\n", "\r\n", "\r"};
  for (int round = 0; round < 2000; ++round) {
    std::string text = "a,b,c\nx,y,z\n";
    for (int i = 0; i < 30; ++i) text += pieces[random() % std::size(pieces)];
    const SourceSpec spec{.addresses = {"f"},
                          .options = {.delimiter = ',', .header_line = 1, .trim = true},
                          .declared = {{"a", kString}, {"b", kString}, {"c", kString}}};
    const auto source = open_stream(spec, std::make_shared<Trickle>(text, 1 + round % 7));
    while (!source->infer()) {
    }
    Transcript transcript(*source);
    for (size_t i = 0; i < 2 * text.size(); ++i) transcript.step();
    ASSERT_EQ(transcript.rest(), Transcript(*open_text(spec, text)).rest()) << text;
  }
}

TEST(Formats, EveryCpuFindsTheSameSeparators) {
  std::mt19937 random(2);
  std::string text(1000 + Chunk::kPadding, ' ');
  for (char& c : text) c = "ab;\"\r\n\xFF"[random() % 7];
  for (const Span span : {Span{0, 0}, Span{3, 67}, Span{1, 1000}}) {
    std::vector<uint32_t> expected;
    for (uint32_t i = span.begin; i < span.end; ++i) {
      if (std::string_view(";\"\r\n").find(text[i]) != std::string::npos) expected.push_back(i);
    }
    expected.push_back(span.end);
    for (const auto index : {index_csv, index_csv_portably}) {
      std::vector<uint32_t> found(text.size() + kIndexSlack);
      found.resize(index(text.data(), span, ';', found.data()) - found.data());
      EXPECT_EQ(found, expected);
    }
  }
}

TEST(Formats, ReadsManyShortRowsOfAWideInput) {
  std::string text = "{\"a\":1";
  for (int i = 0; i < 99; ++i) text += fmt::format(",\"c{}\":1", i);
  expect_part({{text + "}\n" + repeated("{}\n", 25'000) + "x\n", ",\n!f:25002: ", {}}});
}

}  // namespace
}  // namespace flowjit::io
