-- What is searched was masked by another idea of a secret, so it is all indexed again.
DELETE FROM passages;
UPDATE conversations SET searchable = 0;
UPDATE turns SET searchable = 0;
UPDATE replies SET searchable = 0;
