# `mil-book build` runs the notebooks and then builds a copy of these sources. It adds the
# repository and Binder buttons when it knows the repository's address.
title: Multiple-Instance Learning, Reproduced
author: The mil-book authors
copyright: "2026"
logo: book/_static/logo.svg

only_build_toc_files: true
exclude_patterns: [".*"] # the setting above overlooks hidden folders, such as .venv

execute:
  execute_notebooks: "off"

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath, linkify, substitution]

repository:
  url: "" # the default is Jupyter Book's own

html:
  favicon: book/_static/logo.svg

sphinx:
  extra_extensions:
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
    - sphinx.ext.viewcode
    - sphinx-mathjax-offline
    - sphinx_reredirects
  local_extensions:
    api_reference: book/_ext
    plain_markdown: book/_ext
    figures: book/_ext
    citation: book/_ext
    theme_repairs: book/_ext
    result_tables: book/_ext
  recursive_update: true
  config:
    language: en
    html_static_path: [book/_static]
    html_css_files: [book.css, tables.css, explorer.css]
    html_js_files: [tables.js, export.js, page.js, search.js, explorer.js]
    html_context:
      default_mode: auto # without this, the theme logs an error
    html_show_copyright: false
    html_use_index: false
    html_theme_options:
      navbar_persistent: [] # without this, the theme's menu button is dead on a phone
      use_fullscreen_button: false
      logo:
        text: Multiple-Instance Learning, Reproduced
        alt_text: A bag of instances, with its closest pair marked
    myst_heading_anchors: 3
    myst_linkify_fuzzy_links: false # or file names such as README.md become links
    nb_merge_streams: true
    nb_render_markdown_format: myst
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    mathjax3_config:
      tex:
        macros:
          R: '\mathbb{R}'
          argmin: '\mathop{\mathrm{arg\,min}}'
          argmax: '\mathop{\mathrm{arg\,max}}'

    redirects: # pages that are now parts of others
      book/departures: ../notebooks/open_questions.html#our-implementation-choices
      notebooks/beyond: automil.html
      notebooks/explorer: open_questions.html
      notebooks/programs: speed.html
      notebooks/shortcuts: explain.html
      notebooks/versions: speed.html

    # The API reference
    default_role: literal
    autodoc_preserve_defaults: true
    autodoc_typehints: none
    napoleon_google_docstring: false
    napoleon_use_param: false
    napoleon_use_rtype: false
    napoleon_custom_sections: [[Attributes, params_style]]
    toc_object_entries_show_parents: hide
