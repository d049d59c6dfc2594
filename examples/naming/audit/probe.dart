import 'dart:convert';
import 'dart:io';

import 'package:llamadart/oracle.dart';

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
