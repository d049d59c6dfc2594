// Answers pinproof's cases. It runs on a scratch copy of each side, whose packages it can import.
import 'dart:convert';
import 'dart:io';

/// Call your code here, and return what should be compared.
Object? answer(dynamic input) => input;

Future<void> main() async {
  await for (final line in stdin.transform(utf8.decoder).transform(const LineSplitter())) {
    final request = jsonDecode(line);
    try {
      print(jsonEncode({'id': request['id'], 'output': answer(request['input'])}));
    } catch (error) {
      print(jsonEncode({'id': request['id'], 'error': '${error.runtimeType}'}));
    }
  }
}
