// The form that answers a wait's questions.

import { el } from "../lib/dom.js";

/** @import { Question } from "../lib/types.js" */

/**
 * An option answers a lone question at once, unless several may be picked. Several questions are answered together.
 * @param {Question[]} questions
 * @param {(answers: string[]) => unknown} answer
 */
export function questionForm(questions, answer) {
  const form = el("form", "questions");
  const readers = questions.map((question) => {
    const { text, options, descriptions, multiple } = question;
    const placeholder = options.length ? `${multiple ? "Add" : "Or type"} an answer` : "Type an answer";
    const input = el("input", { type: "text", required: true, placeholder, "aria-label": text });
    const pick = (/** @type {string} */ option) => {
      input.value = option;
      if (questions.length === 1) form.requestSubmit();
    };
    const controls = options.map((option, index) => {
      const description = descriptions?.[index];
      const described = { "aria-description": description || null };
      const control = multiple
        ? el("label", "button", el("input", { type: "checkbox", ...described }), option)
        : el("button", { class: "button", type: "button", onclick: () => pick(option), ...described }, option);
      return descriptions ? el("div", "option", control, el("span", "hint", description)) : control;
    });
    const layout = descriptions ? "options described" : "options";
    const group = el("div", { class: layout, role: "group", "aria-label": `Options for: ${text}` }, ...controls);
    const ticked = () => options.filter((_, index) => controls[index]?.querySelector(":checked"));
    group.addEventListener("change", () => {
      input.required = ticked().length === 0;
    });
    form.append(el("p", "question", text, multiple && el("span", "hint", " Pick one or more.")), group, input);
    return () => [...ticked(), input.value].filter(Boolean).join("\n");
  });
  form.append(el("button", "button primary", "Answer"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    answer(readers.map((read) => read()));
  });
  return form;
}
