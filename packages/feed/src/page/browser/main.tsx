document.body.append("Rollcall")
