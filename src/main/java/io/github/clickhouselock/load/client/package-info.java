/** Not API. Puts a load together from a lock client: its server, its store and its locks. */
@NullMarked
package io.github.clickhouselock.load.client;

import org.jspecify.annotations.NullMarked;
