#include "report/html_page.h"

#include <fmt/args.h>

#include "base/error.h"
#include "report/templates.h"

namespace tracegate::html {
namespace {

const TemplateFile& template_named(std::string_view name) {
  for (const TemplateFile& file : template_files()) {
    if (file.name == name) return file;
  }
  throw Error(fmt::format("the template {} is not built in", name));
}

// A policy names a hash in base64, in which two digits stand for three hexadecimal ones.
std::string policy_source(std::string_view sha256) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const std::string padded = std::string(sha256) + "00";
  std::string base64;
  for (std::size_t i = 0; i < padded.size(); i += 3) {
    const std::uint64_t bits = parse_unsigned(padded.substr(i, 3), 16).value();
    base64 += {digits[bits / 64], digits[bits % 64]};
  }
  base64.back() = '=';
  return fmt::format("'sha256-{}'", base64);
}

struct Inlined {
  Markup elements;
  Markup sources;  // for the policy
};

Inlined inline_files(const Strings& names, std::string_view element) {
  Markup elements;
  Strings sources;
  for (const std::string& name : names) {
    const TemplateFile& file = template_named(name);
    elements.source += fmt::format("<{0}>{1}</{0}>\n", element, file.text);
    sources.push_back(policy_source(file.sha256));
  }
  return {elements, {sources.empty() ? "'none'" : join(sources, " ")}};
}

}  // namespace

Markup escaped(std::string_view text) {
  std::string safe;
  for (const char c : printable(text)) {
    if (contains("&<>\"'", {&c, 1})) {
      safe += fmt::format("&#{};", static_cast<int>(c));
    } else {
      safe += c;
    }
  }
  return {safe};
}

Markup verbatim(std::string_view file) {
  return {std::string(template_named(file).text)};
}

Markup fill(std::string_view file, std::initializer_list<std::pair<const char*, Markup>> slots) {
  fmt::dynamic_format_arg_store<fmt::format_context> arguments;
  for (const auto& [name, value] : slots) arguments.push_back(fmt::arg(name, value.source));
  return {fmt::vformat(template_named(file).text, arguments)};
}

const char* tone(Colour colour) {
  if (colour == Colour::red) return "bad";
  if (colour == Colour::green) return "good";
  if (colour == Colour::yellow) return "warn";
  return colour == Colour::dim ? "dim" : "plain";
}

Markup badge(std::string_view word, Colour colour) {
  return markup(R"(<span class="badge {}">{}</span>)", tone(colour), word);
}

Markup banner(std::string_view word, Colour colour, std::string_view summary) {
  return markup(R"(<p class="banner {}">{} <span>{}</span></p>)", tone(colour), badge(word, colour), summary);
}

Markup disclosure(bool is_open, std::string_view title, std::string_view remark, const Markup& body) {
  return markup("<details{}><summary><b>{}</b> <span class=\"dim\">{}</span></summary>\n{}</details>\n",
                is_open ? " open" : "", title, remark, body);
}

std::string render_page(const HtmlPage& page) {
  Markup links;
  Markup sections;
  for (const PageSection& section : page.sections) {
    if (section.body.empty()) continue;
    links += markup("<a href=\"#{}\">{}</a>\n", section.id, section.title);
    sections +=
        markup("<section id=\"{}\">\n<h2>{}</h2>\n{}\n</section>\n", section.id, section.title, section.body);
  }
  Strings style_files{"page.css"};
  append(style_files, page.styles);
  const Inlined styles = inline_files(style_files, "style");
  const Inlined scripts = inline_files(page.scripts, "script");
  return fill("page.html", {{"title", escaped(page.title)},
                            {"style_sources", styles.sources},
                            {"script_sources", scripts.sources},
                            {"styles", styles.elements},
                            {"lead", page.lead},
                            {"links", links},
                            {"sections", sections},
                            {"scripts", scripts.elements}})
      .source;
}

}  // namespace tracegate::html
