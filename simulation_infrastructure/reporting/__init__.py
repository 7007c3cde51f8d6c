"""Tables, exports, figures and the HTML report, all made from records."""
