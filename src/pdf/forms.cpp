#include "pdf/pdf_file.h"

#include <Annot.h>
#include <Catalog.h>
#include <Form.h>
#include <Gfx.h>
#include <UTF.h>

#include <algorithm>
#include <array>
#include <memory>
#include <set>
#include <string>

#include "pdf/unicode.h"

namespace fovea::pdf {
namespace {

/// A signature's field is no sign that the pages show the form.
bool shows_fields(PDFDoc& document) {
  for (int number = 1; number <= document.getNumPages(); ++number) {
    Page* page = document.getPage(number);
    if (page == nullptr) break;
    const std::unique_ptr<FormPageWidgets> widgets = page->getFormWidgets();
    for (int i = 0; i < widgets->getNumWidgets(); ++i) {
      if (widgets->getWidget(i)->getType() != formSignature) return true;
    }
  }
  return false;
}

/// Each letter beyond ASCII that the widget may show, once.
std::u32string rare_letters(FormWidget& widget) {
  std::set<char32_t> letters;
  const auto add = [&](const GooString* text) {
    if (text == nullptr) return;
    for (const char32_t letter : from_text_string(text->toStr())) {
      if (letter > U'~') letters.insert(letter);
    }
  };
  if (widget.getType() == formText)
    add(static_cast<FormFieldText*>(widget.getField())->getAppearanceContent());
  if (widget.getType() == formChoice) {
    const auto& choice = static_cast<FormWidgetChoice&>(widget);
    if (choice.hasEdit()) add(choice.getEditChoice());
    for (int i = 0; i < choice.getNumChoices(); ++i) {
      if (choice.isListBox() || choice.isSelected(i)) add(choice.getChoice(i));
    }
  }
  return {letters.begin(), letters.end()};
}

/// Resources in which `name` is the font that poppler takes where a form does not define it.
Object default_font_resources(XRef* xref, const char* name) {
  Object font(new Dict(xref)), fonts(new Dict(xref)), resources(new Dict(xref));
  font.dictSet("Type", Object(objName, "Font"));
  font.dictSet("Subtype", Object(objName, "Type1"));
  font.dictSet("BaseFont", Object(objName, "Helvetica"));
  font.dictSet("Encoding", Object(objName, "WinAnsiEncoding"));
  fonts.dictSet(name, std::move(font));
  resources.dictSet("Font", std::move(fonts));
  return resources;
}

void add_fonts_for(FormWidget& widget, Form& form, XRef* xref) {
  const std::u32string letters = rare_letters(widget);
  if (letters.empty()) return;
  const GooString* own = widget.getField()->getDefaultAppearance();
  const DefaultAppearance appearance(own != nullptr ? own : form.getDefaultAppearance());
  if (!appearance.getFontName().isName()) return;
  const char* font = appearance.getFontName().getName();

  Object& shared = *form.getDefaultResourcesObj();
  if (shared.isDict() && !shared.dictLookup("Font").isDict()) shared.dictSet("Font", Object(new Dict(xref)));
  const auto dictionary = [](const Object& object) { return object.isDict() ? object.getDict() : nullptr; };
  const Object defaults = default_font_resources(xref, font);
  const Object private_resources = widget.getField()->getObj()->dictLookup("DR");
  GfxResources last(xref, defaults.getDict(), nullptr);
  GfxResources second(xref, dictionary(shared), &last);
  GfxResources first(xref, dictionary(private_resources), &second);
  form.ensureFontsForAllCharacters(utf8ToUtf16WithBom(legible_utf8(letters)).get(), font, &first);
}

/// A script that sets only a field's value leaves such an appearance.
bool is_empty_appearance(const Object& appearance) {
  if (!appearance.isStream()) return false;
  std::string content;
  appearance.getStream()->fillString(content);
  return std::ranges::none_of(std::array{"BT", "Do", " m"},
                              [&](const char* draws) { return content.find(draws) != content.npos; });
}

}  // namespace

XfaForm xfa_form_of(PDFDoc& document) {
  if (document.getCatalog()->getFormType() != Catalog::XfaForm || shows_fields(document))
    return XfaForm::none_or_static;
  const Object needs_rendering = document.getXRef()->getCatalog().dictLookup("NeedsRendering");
  return needs_rendering.isBool() && needs_rendering.getBool() ? XfaForm::dynamic : XfaForm::perhaps_dynamic;
}

bool prepare_fields(Page& page) {
  Form* form = page.getDoc()->getCatalog()->getForm();
  if (form == nullptr) return true;
  bool is_faithful = true;
  const std::unique_ptr<FormPageWidgets> widgets = page.getFormWidgets();
  for (int i = 0; i < widgets->getNumWidgets(); ++i) {
    FormWidget& widget = *widgets->getWidget(i);
    AnnotWidget* annotation = widget.getWidgetAnnotation();
    if (annotation == nullptr) continue;
    const Object appearance = annotation->getAppearance();
    const bool is_text = widget.getType() == formText;
    if (!form->getNeedAppearances() && !appearance.isNull() && !(is_text && is_empty_appearance(appearance)))
      continue;
    // This poppler takes PDF 2.0's UTF-8 for PDFDocEncoding.
    const Object value = widget.getField()->getObj()->dictLookup("V");
    if (is_text && value.isString() && value.getString()->toStr().starts_with("\xEF\xBB\xBF")) {
      static_cast<FormWidgetText&>(widget).setAppearanceContent(
          utf8ToUtf16WithBom(value.getString()->toStr().substr(3)).get());
    }
    add_fonts_for(widget, *form, page.getDoc()->getXRef());
    if (is_text) annotation->invalidateAppearance();
    is_faithful = is_faithful && std::ranges::none_of(rare_letters(widget), runs_leftward);
  }
  return is_faithful;
}

}  // namespace fovea::pdf
