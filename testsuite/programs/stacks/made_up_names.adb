--  Nested and overloaded subprograms, and an operator.
procedure Made_Up_Names is
   Value : Integer := 0;
   pragma Volatile (Value);

   procedure Store (X : Integer) is
   begin
      Value := X;
   end Store;

   procedure Store (X : Float) is
   begin
      Value := Integer (X);
   end Store;

   function "+" (A, B : Boolean) return Boolean is (A or B);
begin
   Store (1);
   Store (2.0);
   Store (Boolean'Pos (True + False));
end Made_Up_Names;
