formatter:
  page_width: 120
