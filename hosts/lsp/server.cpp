#include "hosts/lsp/server.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "compiler/syntax/format.h"
#include "flowjit/flowjit.h"
#include "hosts/lsp/channel.h"
#include "hosts/lsp/features.h"

namespace flowjit::lsp {

using Json = nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Position, line, character)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Range, start, end)

namespace {

// The protocol's numbers.
enum class Fault : int16_t {
  NotJson = -32700,
  BadRequest = -32600,
  NoSuchMethod = -32601,
  BadParams = -32602,
  Internal = -32603,
  NotInitialized = -32002,
};

struct Refusal {
  Fault code;
  std::string message;
};

Json markup(const std::string& markdown) { return {{"kind", "markdown"}, {"value", markdown}}; }

void send(Json message) {
  message["jsonrpc"] = "2.0";
  Channel::send(message.dump(-1, ' ', false, Json::error_handler_t::replace));
}

void notify(const char* method, Json params) {
  send({{"method", method}, {"params", std::move(params)}});
}

class Server {
 public:
  bool run() {
    while (const std::optional<std::string> text = channel_.receive()) {
      const Json message = Json::parse(*text, nullptr, /*allow_exceptions=*/false);
      const auto method = message.find("method");
      if (method != message.end() && *method == "exit") break;
      handle(message);
      // While the user types faster than the checker runs, only the last text is checked.
      if (is_stale_ && !channel_.has_more()) guard(nullptr, [this] { publish_all(); });
    }
    return is_shut_down_;
  }

 private:
  void handle(const Json& message) {
    if (message.is_discarded()) return refuse(nullptr, {Fault::NotJson, "the message is not JSON"});
    const auto id = message.find("id");
    const auto method = message.find("method");
    const bool is_request = id != message.end();
    if (method == message.end() || !method->is_string() || (is_request && !id->is_primitive()))
      return refuse(nullptr, {Fault::BadRequest, "the message lacks its method or a plain id"});
    static const Json none;
    const Json& params = message.contains("params") ? message["params"] : none;
    guard(is_request ? &*id : nullptr, [&] {
      if (!is_request) return take_notice(method->get<std::string>(), params);
      send({{"id", *id}, {"result", answer(method->get<std::string>(), params)}});
    });
  }

  // A failure is the answer to a request, and else goes to the editor's log.
  static void guard(const Json* id, const std::function<void()>& work) {
    Refusal refusal;
    try {
      return work();
    } catch (const Refusal& given) {
      refusal = given;
    } catch (const Json::exception& error) {
      refusal = {Fault::BadParams, error.what()};
    } catch (const std::exception& error) {
      refusal = {Fault::Internal, error.what()};
    }
    id != nullptr ? refuse(*id, refusal)
                  : notify("window/logMessage", {{"type", 1}, {"message", refusal.message}});
  }

  static void refuse(const Json& id, const Refusal& refusal) {
    send({{"id", id}, {"error", {{"code", refusal.code}, {"message", refusal.message}}}});
  }

  Json answer(const std::string& method, const Json& params) {
    if (is_shut_down_) throw Refusal{Fault::BadRequest, "the server has been shut down"};
    if (method == "initialize") return initialize();
    if (!is_initialized_) throw Refusal{Fault::NotInitialized, "`initialize` must come first"};
    if (method == "shutdown") {
      is_shut_down_ = true;
      return nullptr;
    }
    if (method == "textDocument/formatting") return edits(open_path(params));
    if (method == "textDocument/completion")
      return items(completion(workspace_, open_path(params), params.at("position")));
    if (method == "textDocument/hover") {
      const std::optional<Hover> found =
          hover(workspace_, open_path(params), params.at("position"));
      return found ? Json{{"contents", markup(found->markdown)}, {"range", found->range}} : Json();
    }
    if (method == "textDocument/definition") {
      const auto found = definition(workspace_, open_path(params), params.at("position"));
      return found ? location(*found) : Json();
    }
    throw Refusal{Fault::NoSuchMethod, fmt::format("there is no method {}", method)};
  }

  Json initialize() {
    constexpr int kWholeText = 1;
    is_initialized_ = true;
    return {{"serverInfo", {{"name", "flowjit"}, {"version", flowjit_version()}}},
            {"capabilities",
             {{"textDocumentSync", {{"openClose", true}, {"change", kWholeText}, {"save", true}}},
              {"completionProvider", {{"triggerCharacters", Json::array({".", "`"})}}},
              {"hoverProvider", true},
              {"definitionProvider", true},
              {"documentFormattingProvider", true}}}};
  }

  void take_notice(const std::string& method, const Json& params) {
    if (!is_initialized_) return;
    if (method == "textDocument/didOpen") {
      const Json& document = params.at("textDocument");
      workspace_.documents[path_of(document.at("uri"))] = {document.at("uri"), document.at("text"),
                                                           document.at("version")};
    } else if (method == "textDocument/didChange") {
      Workspace::Document& document = workspace_.documents.at(open_path(params));
      for (const Json& change : params.at("contentChanges"))
        change.at("text").get_to(document.text);
      params.at("textDocument").at("version").get_to(document.version);
    } else if (method == "textDocument/didClose") {
      const auto closed = workspace_.documents.extract(open_path(params));
      notify("textDocument/publishDiagnostics",
             {{"uri", closed.mapped().uri}, {"diagnostics", Json::array()}});
    } else if (method != "textDocument/didSave" && method != "workspace/didChangeWatchedFiles") {
      return;
    }
    is_stale_ = true;
  }

  std::string open_path(const Json& params) const {
    const std::string uri = params.at("textDocument").at("uri");
    std::string path = path_of(uri);
    if (workspace_.documents.contains(path)) return path;
    throw Refusal{Fault::BadParams, fmt::format("{} has not been opened", uri)};
  }

  // Any of them may import the one that has changed.
  void publish_all() {
    is_stale_ = false;
    for (const auto& [path, document] : workspace_.documents) {
      Json list = Json::array();
      for (const Finding& finding : findings(workspace_, path)) list.push_back(diagnostic(finding));
      notify(
          "textDocument/publishDiagnostics",
          {{"uri", document.uri}, {"version", document.version}, {"diagnostics", std::move(list)}});
    }
  }

  Json location(const FileRange& place) const {
    return {{"uri", workspace_.uri(place.path)}, {"range", place.range}};
  }

  Json diagnostic(const Finding& finding) const {
    Json result{{"range", finding.range},
                {"severity", finding.severity == Severity::Error ? 1 : 2},
                {"code", finding.code},
                {"source", "flowjit"},
                {"message", finding.message}};
    if (const auto& place = finding.in_import) {
      result["message"] =
          fmt::format("{}:{}: {}", place->path, place->range.start.line + 1, finding.message);
      result["relatedInformation"].push_back({{"location", location(*place)}, {"message", "here"}});
    }
    return result;
  }

  static Json items(const Completion& completion) {
    Json list = Json::array();
    for (const Suggestion& each : completion.suggestions) {
      Json item{{"label", each.label},
                {"kind", each.kind},
                {"sortText", fmt::format("{:06}", list.size())},
                {"textEdit", {{"range", completion.replaced}, {"newText", each.label}}}};
      if (!each.detail.empty()) item["detail"] = each.detail;
      if (!each.markdown.empty()) item["documentation"] = markup(each.markdown);
      list.push_back(std::move(item));
    }
    return {{"isIncomplete", false}, {"items", std::move(list)}};
  }

  // Text that does not parse is left as it is; its diagnostics say why.
  Json edits(const std::string& path) const {
    const std::string& text = workspace_.documents.at(path).text;
    Formatted formatted = format_query(path, text);
    const std::string plain = plain_text(text);
    if (!formatted.diagnostics.empty() || formatted.text == plain) return Json::array();
    if (text.find("\r\n") != std::string::npos)
      absl::StrReplaceAll({{"\n", "\r\n"}}, &formatted.text);
    const Range all = range_of(plain, 0, static_cast<uint32_t>(plain.size()));
    return Json::array({{{"range", all}, {"newText", formatted.text}}});
  }

  Channel channel_;
  Workspace workspace_;
  bool is_initialized_ = false;
  bool is_shut_down_ = false;
  bool is_stale_ = false;
};

}  // namespace

bool serve() { return Server().run(); }

}  // namespace flowjit::lsp
