/** Not API. Where callers and listeners hear what has happened, off the loop. */
@NullMarked
package io.github.clickhouselock.events;

import org.jspecify.annotations.NullMarked;
