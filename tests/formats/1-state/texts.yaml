tools:
  add_note: {description: Keep one short note.}
